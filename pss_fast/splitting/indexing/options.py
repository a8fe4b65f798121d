"""The settings for indexing: which fields to take, and whether to set pages upright."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from pss_fast.errors import OptionError

DateOrder = Literal["dmy", "mdy"]
# Either by name, or as the command takes them: NAME=VALUE.
Pairs: TypeAlias = Mapping[str, str] | Iterable[str]

FIELD_NAME = re.compile(r"[^\W\d][\w-]{0,63}")
_MOST_FIELDS = 100
_TAGS = ("class", "template")


class Field(NamedTuple):
    """A value to take from each document."""

    name: str
    kind: Literal["text", "date", "barcode"]
    pattern: re.Pattern[str] | None


@dataclass(frozen=True, kw_only=True)
class Indexing:
    """What to find out about each document and each page, once the stream is cut."""

    fields: Mapping[str, str] | None = None  # a regular expression, @date or @barcode, by name
    date_order: DateOrder | None = None
    upright: bool = False

    def __post_init__(self) -> None:
        fields = as_mapping(self.fields, "field", "NAME=REGEX")
        object.__setattr__(self, "fields", fields or None)
        if len(fields) > _MOST_FIELDS:
            raise OptionError(f"there are {len(fields)} fields; the limit is {_MOST_FIELDS}")
        if self.date_order not in (None, "dmy", "mdy"):
            raise OptionError(f"date_order must be dmy or mdy, not {self.date_order!r}")
        if not isinstance(self.upright, bool):
            raise OptionError("upright must be true or false")
        self.parsed_fields()

    @property
    def is_wanted(self) -> bool:
        return bool(self.fields or self.upright)

    @property
    def field_names(self) -> tuple[str, ...]:
        return tuple(self.fields or ())

    def parsed_fields(self) -> list[Field]:
        return [_parse_field(name, source) for name, source in (self.fields or {}).items()]


def as_mapping(pairs: Pairs | None, what: str, form: str) -> dict[str, str]:
    """Returns pairs of texts by name. `what` and `form` describe one of them, for an error."""
    if isinstance(pairs, Mapping):
        if wrong := [
            n for n, v in pairs.items() if not isinstance(n, str) or not isinstance(v, str)
        ]:
            raise OptionError(f"{what} {wrong[0]} must be a text in quotes")
        return dict(pairs)
    found: dict[str, str] = {}
    is_list = isinstance(pairs, Iterable | None) and not isinstance(pairs, str)
    for pair in (pairs or ()) if is_list else [pairs]:
        if not isinstance(pair, str) or "=" not in pair:
            raise OptionError(f"{what} {pair!r} must be written as {form}")
        name, _, value = pair.partition("=")
        if (name := name.strip()) in found:
            raise OptionError(f"{what} {name} is given twice")
        found[name] = value.strip()
    return found


def _parse_field(name: str, source: str) -> Field:
    if not FIELD_NAME.fullmatch(name):
        raise OptionError(
            f"field {name!r}: a name is a letter, then up to 63 letters, digits, _ and -"
        )
    if name in _TAGS:
        raise OptionError(f"field {name}: that is the name of a tag; choose another")
    if not source:
        raise OptionError(f"field {name} needs a regular expression, @date or @barcode")
    kind, _, rest = source.partition(":")
    if source.lower() == "@date":
        return Field(name, "date", None)
    if kind.lower() == "@barcode":
        return Field(name, "barcode", _compiled(name, rest) if rest else None)
    if re.fullmatch(r"@[a-zA-Z]+", kind):
        raise OptionError(
            f"field {name}: there is no {source}, only @date and @barcode; "
            rf"begin a regular expression with \@"
        )
    return Field(name, "text", _compiled(name, source))


def _compiled(name: str, pattern: str) -> re.Pattern[str]:
    if posix := re.search(r"\[:[a-z]+:\]\]", pattern):
        raise OptionError(rf"field {name}: Python has no [{posix[0]}; write \d, \w or [A-Z]")
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise OptionError(f"field {name} is no regular expression: {error}") from error
