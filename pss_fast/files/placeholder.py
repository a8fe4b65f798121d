"""Makes the page that stands in for one that can be neither decoded nor copied."""

import textwrap

import pikepdf
from pikepdf import Dictionary, Name
from PIL import Image, ImageDraw

_WIDTH, _HEIGHT = 612, 792
TIFF_DPI = 144


def label(number: int, file_name: str | None, reason: str) -> list[str]:
    """Returns the lines of text on a placeholder."""
    lines = [f"Unreadable page {number}", "This sheet stands in for it. The source is unchanged."]
    details = [*([f"File: {file_name}"] if file_name else []), f"Cause: {reason}"]
    return lines + [line for detail in details for line in textwrap.wrap(detail, 64)][:30]


def pdf_page(pdf: pikepdf.Pdf, lines: list[str]) -> Dictionary:
    strings = (pikepdf.String(line.encode("cp1252", "replace")).unparse() for line in lines)
    content = b"BT /F 12 Tf 20 TL 72 700 Td %s ET" % b" ".join(s + b" '" for s in strings)
    font = Dictionary(
        Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Courier, Encoding=Name.WinAnsiEncoding
    )
    return Dictionary(
        Type=Name.Page,
        MediaBox=[0, 0, _WIDTH, _HEIGHT],
        Resources=Dictionary(Font=Dictionary(F=font)),
        Contents=pdf.make_stream(content),
    )


def picture(lines: list[str]) -> Image.Image:
    scale = TIFF_DPI // 72
    image = Image.new("1", (_WIDTH * scale, _HEIGHT * scale), 1)
    text = "\n".join(lines).encode("ascii", "replace").decode()
    ImageDraw.Draw(image).text((72 * scale, 92 * scale), text, 0, spacing=14, font_size=13 * scale)
    return image
