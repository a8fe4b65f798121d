"""Puts scanned paper back into documents.

result = pss_fast.split("scan.pdf")
result.documents[0].pages
result.write("out/")
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pss_fast.errors import (
    InputError,
    ModelError,
    OptionError,
    OutputError,
    PasswordError,
    PssFastError,
)

if TYPE_CHECKING:
    from pss_fast.splitting.segmentation import Document, PageResult, Segmentation
    from pss_fast.splitting.splitter import Splitter, split

__version__ = "0.1.0"

__all__ = [
    "Document",
    "InputError",
    "ModelError",
    "OptionError",
    "OutputError",
    "PageResult",
    "PasswordError",
    "PssFastError",
    "Segmentation",
    "Splitter",
    "split",
]

# Loaded on first use, so that importing the package loads no heavy library.
_HOMES = {
    "Document": "splitting.segmentation",
    "PageResult": "splitting.segmentation",
    "Segmentation": "splitting.segmentation",
    "Splitter": "splitting.splitter",
    "split": "splitting.splitter",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
