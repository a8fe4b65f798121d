"""The rules: what the user knows about the paper, which overrides the model."""

import re
from dataclasses import dataclass, fields
from typing import Any, Literal

from pss_fast.errors import InputError, OptionError

BLANKS, TWO_PASS = ("keep", "trim", "drop"), ("reversed", "in-order")


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The settings that decide cuts beside the model, or in its place."""

    separators: bool = True  # PATCHT barcodes and Patch-T bars
    black_separators: bool = False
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
        for name in ("separator_pattern", "start_barcode"):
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
        if self.min_pages and self.max_pages and self.min_pages > self.max_pages:
            return f"min_pages ({self.min_pages}) is more than max_pages ({self.max_pages})"
        if self.fixed_pages and (self.min_pages or self.max_pages or self.only_separators):
            return "fixed_pages leaves no room for min_pages, max_pages or only_separators"
        if self.fixed_pages and self.fixed_pages % 2 and self.has_backs:
            return f"fixed_pages is {self.fixed_pages}, which would cut a front from its back"
        if self.barcode_changes and not self.start_barcode:
            return "barcode_changes needs start_barcode"
        if self.only_separators and not self.reads_marks:
            return "only_separators needs separators, a separator_pattern or a start_barcode"
        return None

    @property
    def has_backs(self) -> bool:
        return self.duplex or self.two_pass is not None

    @property
    def reads_marks(self) -> bool:
        return bool(
            self.separators or self.black_separators or self.separator_pattern or self.start_barcode
        )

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
