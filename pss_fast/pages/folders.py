"""Decides which files of a folder are the pages of a stream, and in what order."""

import re
import unicodedata
from collections.abc import Container
from pathlib import Path

from pss_fast.errors import InputError
from pss_fast.pages.files import read_file
from pss_fast.pages.formats import HEAD_BYTES, format_of

# A file with one of these endings is a page even if it cannot be decoded, so that it is reported.
_PAGE_SUFFIXES = frozenset(
    {
        ".avif",
        ".bmp",
        ".dng",
        ".gif",
        ".heic",
        ".heif",
        ".j2k",
        ".jb2",
        ".jfif",
        ".jp2",
        ".jpe",
        ".jpeg",
        ".jpg",
        ".jxl",
        ".pbm",
        ".pcx",
        ".pgm",
        ".png",
        ".pnm",
        ".ppm",
        ".tif",
        ".tiff",
        ".webp",
    }
)
SCAN_SUFFIXES = _PAGE_SUFFIXES | {".pdf"}
_SYSTEM_FILES = frozenset({"thumbs.db", "ehthumbs.db", "desktop.ini", "@eadir", "__macosx"})


def natural_key(path: Path) -> tuple[list[str | int], str]:
    """Returns a sort key that puts page2 before page10, and scan.jpg before "scan (2).jpg"."""
    name = path.stem if is_named_like_scan(path) else path.name
    parts = re.split(r"(\d+)", unicodedata.normalize("NFC", name).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def is_visible(path: Path) -> bool:
    """Whether this is neither a hidden file nor one that an operating system leaves behind."""
    return not path.name.startswith(".") and path.name.lower() not in _SYSTEM_FILES


def visible_entries(folder: Path) -> list[Path]:
    return sorted(filter(is_visible, folder.iterdir()), key=natural_key)


def is_named_like_scan(path: Path) -> bool:
    return path.suffix.lower() in SCAN_SUFFIXES


def is_named_like_image(name: str) -> bool:
    return Path(name).suffix.lower() in _PAGE_SUFFIXES


def is_scan(path: Path) -> bool:
    """Whether the file is a PDF or an image by its ending, or an image by its first bytes."""
    return is_named_like_scan(path) or _is_image(path)


def list_folder(folder: Path, *, with_pdfs: bool = False) -> tuple[list[Path], list[str]]:
    """Returns a folder's page files in order, and the names of the visible entries it skips."""
    pages, skipped = [], []
    for path in visible_entries(folder):
        if path.is_dir():
            skipped.append(path.name)
        elif path.suffix.lower() == ".pdf" and not with_pdfs:
            raise InputError(
                f"the folder holds a PDF, {path.name}, and only images can be the pages of a "
                "folder; to split each PDF, name the files",
                hint="join",
            )
        elif is_scan(path):
            pages.append(path)
        else:
            skipped.append(path.name)
    if not pages:
        raise InputError(
            f"the folder holds no {'PDFs or ' if with_pdfs else 'page '}images", code="empty"
        )
    return pages, skipped


def added_pages(folder: Path, known: Container[Path]) -> list[Path]:
    """Returns the page files in the folder that are not among `known`."""
    unknown = (path for path in folder.iterdir() if path not in known and is_visible(path))
    return sorted(path for path in unknown if not path.is_dir() and is_scan(path))


def _is_image(path: Path) -> bool:
    """Whether the file begins like an image.

    A damaged one counts, since reading it will name the cause.
    """
    try:
        return format_of(read_file(path, size=HEAD_BYTES)) not in (None, "PDF", "archive")
    except OSError:
        return False
