"""Opening a PDF strictly: a file that is not whole is refused, never read as a shorter stream."""

import io
import re

import pikepdf

from pss_fast.errors import InputError, PasswordError, cause
from pss_fast.pages.files import FileData, file_size, open_file

_TAIL_BYTES = 1 << 16
_OBJECT_START = re.compile(rb"\d+\s+\d+\s+obj\b")


def open_pdf(data: FileData, password: str) -> pikepdf.Pdf:
    """Recovery mends the wrong offsets that scanners write, but it also opens half a file."""
    with open_file(data) as file:
        file.seek(max(file_size(data) - _TAIL_BYTES, 0))
        _, end_marker, after_end = file.read().rpartition(b"%%EOF")
    if end_marker and _OBJECT_START.search(after_end):
        raise InputError("the PDF is truncated: it ends in the middle of an update")
    try:
        return pikepdf.open(
            io.BytesIO(data) if isinstance(data, bytes) else data,
            password=password,
            attempt_recovery=bool(end_marker),
            inherit_page_attributes=False,
        )
    except pikepdf.PasswordError as error:
        problem = "the password is wrong" if password else "the PDF needs a password"
        raise PasswordError(problem) from error
    except (pikepdf.PdfError, RuntimeError) as error:
        if not end_marker:
            raise InputError("the PDF is truncated: its end is missing") from error
        raise InputError(f"the PDF is damaged: {qpdf_cause(error)}") from error


def qpdf_cause(error: Exception) -> str:
    """qpdf begins its messages with the file's path, or with the address of a stream."""
    return cause(error).rpartition(": ")[2]
