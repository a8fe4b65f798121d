"""Encrypts the documents of an encrypted source."""

import io
import secrets
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import pikepdf
from pikepdf import Dictionary, Name

from pss_fast.files.pdf_copy.saving import save_pdf
from pss_fast.pages.pdf_file import PdfFile, open_with_password


class Protection(NamedTuple):
    """How a source is encrypted."""

    blank: bytes  # from `encrypted_blank`
    password: str  # empty if it opens without one
    allowed: pikepdf.Permissions


def encrypted_blank(file: PdfFile) -> bytes:
    """Returns a PDF without pages whose encryption every document takes over.

    qpdf can keep an owner password that it was never told only when it saves the file that it
    opened, so this is the source itself, emptied.
    """
    with file.open() as pdf:
        pages = pdf.make_indirect(Dictionary(Type=Name.Pages, Kids=[], Count=0))
        replace_catalog(pdf, pdf.make_indirect(Dictionary(Type=Name.Catalog, Pages=pages)))
        save_pdf(pdf, buffer := io.BytesIO(), encryption=settings_for_copies(pdf, file.password))
    return buffer.getvalue()


def open_blank(blank: bytes | None, password: str) -> pikepdf.Pdf:
    """Opens the PDF in which a document is built: an `encrypted_blank`, or else a new one."""
    return open_with_password(io.BytesIO(blank), password) if blank else pikepdf.new()


def strictest(protections: Sequence[Protection]) -> Protection | pikepdf.Encryption:
    """Returns the protection that allows nothing that any of the others forbids.

    If there is none, it returns the settings for such a one, with a random owner password.
    """
    password = max(protection.password for protection in protections)
    allowed = pikepdf.Permissions(*map(all, zip(*(p.allowed for p in protections), strict=True)))
    for protection in protections:
        if (protection.password, protection.allowed) == (password, allowed):
            return protection
    user = unicodedata.normalize("NFKC", password)
    return pikepdf.Encryption(owner=secrets.token_hex(15), user=user, R=6, allow=allowed)


def settings_for_copies(pdf: pikepdf.Pdf, password: str) -> pikepdf.Encryption | bool:
    """Returns pikepdf's `encryption` argument for the documents.

    True keeps both passwords and the permissions as they are.
    """
    if not pdf.is_encrypted:
        return False
    if pdf.encryption.stream_method.name in ("aes", "aesv3"):
        return True
    # Files that share an RC4 key share key streams, and each would help to read the others.
    password = unicodedata.normalize("NFKC", password)  # as AES-256 asks
    known = pdf.encryption.user_password.decode("pdfdoc_pikepdf", "replace")
    user = password if pdf.user_password_matched else known
    owner = password if pdf.owner_password_matched else secrets.token_hex(15)
    return pikepdf.Encryption(owner=owner, user=user, R=6, allow=pdf.allow)


def replace_catalog(pdf: pikepdf.Pdf, catalog: pikepdf.Object) -> None:
    """Makes `catalog` the root of the file.

    Only what the trailer reaches is saved, so this empties the file of all else.
    """
    for key in pdf.trailer.keys() - {"/ID", "/Encrypt", "/Size", "/Root"}:
        del pdf.trailer[key]
    pdf.trailer.Root = catalog
