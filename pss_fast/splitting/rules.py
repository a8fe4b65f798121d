"""The rules: what the user knows about the paper, which overrides the model."""

import re
from dataclasses import dataclass, fields
from typing import Any, Literal

from pss_fast.errors import InputError, OptionError
from pss_fast.pages.patch_bars import PATCH_CODES

BLANKS, TWO_PASS = ("keep", "trim", "drop"), ("reversed", "in-order")


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The settings that decide cuts beside the model, or in its place."""

    separators: bool = True  # PATCHT barcodes and Patch-T bars
    patch_codes: str | None = None  # more of them, such as "2,3"
    black_separators: bool = False
    blank_separators: bool = False
    colour_separators: bool = False  # empty sheets of coloured paper
    separator_text: str | None = None  # a pattern for the words on a separator sheet
    printed_separators: bool = False  # their sheets have other print, and no real page has a code
    separator_pattern: str | None = None
    only_separators: bool = False
    start_barcode: str | None = None
    barcode_changes: bool = False  # the same value again starts nothing
    fixed_pages: int | None = None
    min_pages: int | None = None
    max_pages: int | None = None
    blanks: Literal["keep", "trim", "drop"] = "keep"
    duplex: bool = False
    two_pass: Literal["reversed", "in-order"] | None = None  # how the backs follow the fronts

    def __post_init__(self) -> None:
        for name in ("separator_pattern", "separator_text", "start_barcode"):
            try:
                re.compile(getattr(self, name) or "")
            except (re.error, OverflowError, RecursionError) as error:
                raise OptionError(f"{name} is no regular expression: {error}") from error
        for name in ("fixed_pages", "min_pages", "max_pages"):
            if (value := getattr(self, name)) is not None and (type(value) is not int or value < 1):
                raise OptionError(f"{name} must be a whole number from 1, not {value!r}")
        if problem := self._problem():
            raise OptionError(problem)

    def _problem(self) -> str | None:
        if self.blanks not in BLANKS:
            return f"blanks must be keep, trim or drop, not {self.blanks!r}"
        if self.two_pass not in (None, *TWO_PASS):
            return f"two_pass must be reversed or in-order, not {self.two_pass!r}"
        if problem := self._separator_problem():
            return problem
        if self.min_pages and self.max_pages and self.min_pages > self.max_pages:
            return f"min_pages ({self.min_pages}) is more than max_pages ({self.max_pages})"
        if self.fixed_pages and (self.min_pages or self.max_pages or self.only_separators):
            return "fixed_pages leaves no room for min_pages, max_pages or only_separators"
        if self.fixed_pages and self.fixed_pages % 2 and self.has_backs:
            return f"fixed_pages is {self.fixed_pages}, which would cut a front from its back"
        if self.barcode_changes and not self.start_barcode:
            return "barcode_changes needs start_barcode"
        return None

    def _separator_problem(self) -> str | None:
        if not isinstance(self.patch_codes, str | None) or {*self.patch_names} - {*PATCH_CODES}:
            known = ", ".join(PATCH_CODES)
            return f"patch_codes must be some of {known}, as in '2,T', not {self.patch_codes!r}"
        if self.separator_text and re.fullmatch(self.separator_text, ""):
            return "separator_text must ask for some text, and this pattern also matches none"
        if self.only_separators and not (self.reads_marks or self.blank_separators):
            return "only_separators needs separators of some kind, or a start_barcode"
        return None

    @property
    def patch_names(self) -> list[str]:
        """The codes that `patch_codes` lists."""
        return (self.patch_codes or "").upper().replace(",", " ").split()

    @property
    def has_backs(self) -> bool:
        return self.duplex or self.two_pass is not None

    @property
    def reads_barcodes(self) -> bool:
        return bool(self.separators or self.separator_pattern or self.start_barcode)

    @property
    def reads_marks(self) -> bool:
        sheets = self.black_separators, self.colour_separators, self.separator_text
        return self.reads_barcodes or any(sheets) or bool(self.patch_names)

    @property
    def asks_the_model(self) -> bool:
        return not (self.only_separators or self.fixed_pages)

    def check_count(self, count: int | None) -> None:
        names = ("only_separators", "fixed_pages", "min_pages", "max_pages")
        if count is not None and (given := [name for name in names if getattr(self, name)]):
            raise OptionError(f"count cannot be combined with {given[0]}")

    def reading_order(self, page_count: int) -> list[int]:
        """Returns the stream's pages, counted from 0, in the order of the paper."""
        if self.two_pass is None:
            return list(range(page_count))
        sheets, odd = divmod(page_count, 2)
        if odd:
            raise InputError(f"two passes give an even number of pages, and this has {page_count}")
        backs = range(sheets, page_count)[:: -1 if self.two_pass == "reversed" else 1]
        return [page for sheet in enumerate(backs) for page in sheet]


def changed_fields(settings: Any) -> dict[str, Any]:
    """Returns the fields of a dataclass that differ from their defaults, for a manifest."""
    values = ((field, getattr(settings, field.name)) for field in fields(settings))
    return {field.name: value for field, value in values if value != field.default}
