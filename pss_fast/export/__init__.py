"""A stream and its manifest -> one file for each document, and the manifest beside them."""

from pss_fast.export.destination import Destination, Inputs
from pss_fast.export.layout import Layout
from pss_fast.export.writer import check_writable, write_documents

__all__ = ["Destination", "Inputs", "Layout", "check_writable", "write_documents"]
