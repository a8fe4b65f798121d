"""Tells a file's format from its first bytes."""

import re

# By Pillow's names. It would hand some other formats to outside programs.
_IMAGES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "WEBP": rb"RIFF....WEBP",
    "JPEG2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "PPM": rb"P[1-6f]\s+(?:#|\d+\s+[\d#])",
    "GIF": rb"GIF8[79]a",
    "AVIF": rb"....ftyp(?:avi[fs]|m[is]f1.{4,24}avi[fs])",
}
_OTHERS = {
    "PDF": rb"%PDF-",
    "HEIC": rb"....ftyp(?:he[iv][cxms]|m[is]f1)",
    "JPEG XL": rb"\0\0\0\x0cJXL ",
    # The last of these is Microsoft's container, as of Outlook's messages.
    "archive": rb"PK\x03\x04|Rar!|7z\xbc\xaf|\x1f\x8b\x08|.{257}ustar|\xd0\xcf\x11\xe0",
}
SIGNATURES = {name: re.compile(start, re.DOTALL) for name, start in (_IMAGES | _OTHERS).items()}

IMAGE_FORMATS = tuple(_IMAGES)
HEAD_BYTES = 1024
JOINED_FILES = "the file is several files end to end; a viewer shows only the first"


def format_of(head: bytes) -> str | None:
    """Returns the format of a file that begins with `head`, or None if it is unknown."""
    return next((name for name, pattern in SIGNATURES.items() if pattern.match(head)), None)
