"""Resolves where a link or a bookmark leads."""

from contextlib import suppress

from pikepdf import Array, Dictionary, Name, NameTree, Object, Pdf, String

from pss_fast.pages.pdf_content import resource
from pss_fast.pages.pdf_file import QPDF_ERRORS


def explicit_destination(pdf: Pdf, destination: Object | None) -> Array | None:
    """Returns the array of a page and a view that a destination stands for, or None."""
    if isinstance(destination, Name):
        destination = resource(pdf.Root, "/Dests", destination)
    elif isinstance(destination, String):
        tree, name = resource(pdf.Root, "/Names", Name.Dests), str(destination)
        destination = None
        if isinstance(tree, Dictionary):
            with suppress(*QPDF_ERRORS, KeyError, ValueError):
                destination = NameTree(tree)[name]
    if isinstance(destination, Dictionary):
        destination = destination.get("/D")
    if (
        isinstance(destination, Array)
        and len(destination)
        and isinstance(destination[0], Dictionary)
    ):
        return destination
    return None
