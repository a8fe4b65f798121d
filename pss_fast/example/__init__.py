"""Generates mail and simulates a scanner, for the example stream, tests and benchmarks."""

import io
from contextlib import closing
from itertools import accumulate
from random import Random

import pikepdf

from pss_fast.example.mail import generate_mail
from pss_fast.example.scanner import append_scan, scan_page
from pss_fast.pages import open_stream

_DPI = 200


def example_stream(documents: int = 6, seed: int = 0) -> tuple[bytes, list[list[int]]]:
    """Generates a scanned PDF without a text layer.

    Returns it, and the page numbers of each of its documents.
    """
    original, lengths = generate_mail(documents, seed)
    random = Random(seed)
    with closing(open_stream(original)) as stream, pikepdf.new() as pdf:
        for page in stream.pages:
            append_scan(pdf, *scan_page(page, "g4", _DPI, random), "g4")
        pdf.save(scan := io.BytesIO())
    ends = accumulate(lengths)
    pages = [list(range(end - n + 1, end + 1)) for end, n in zip(ends, lengths, strict=True)]
    return scan.getvalue(), pages
