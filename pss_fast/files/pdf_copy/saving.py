"""Saves a PDF with its streams exactly as they are."""

import io
from typing import IO, Any

import pikepdf


class _WithoutDescriptor(io.RawIOBase):
    """Passes writes on to a file, and hides its descriptor.

    qpdf would write to that directly, and flush it in a destructor. There, a full disk aborts the
    process.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return self._file.write(data)


def save_pdf(
    pdf: pikepdf.Pdf,
    out: IO[bytes],
    *,
    version: str = "",
    encryption: pikepdf.Encryption | bool = False,
) -> None:
    pdf.save(
        _WithoutDescriptor(out),  # type: ignore[arg-type]
        min_version=version,
        encryption=encryption,
        compress_streams=False,
        object_stream_mode=pikepdf.ObjectStreamMode.disable,  # PDF/A-1 forbids them
        fix_metadata_version=False,
    )
