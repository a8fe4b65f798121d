"""Saves a PDF with its streams exactly as they are."""

from typing import IO

import pikepdf


def save_pdf(
    pdf: pikepdf.Pdf,
    out: IO[bytes],
    *,
    version: str = "",
    encryption: pikepdf.Encryption | bool = False,
) -> None:
    pdf.save(
        out,  # type: ignore[arg-type]
        min_version=version,
        encryption=encryption,
        compress_streams=False,
        object_stream_mode=pikepdf.ObjectStreamMode.disable,  # PDF/A-1 forbids them
        fix_metadata_version=False,
    )
