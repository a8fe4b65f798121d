"""Reads a job profile: how streams are split and delivered, from flags or from a TOML file."""

import difflib
import io
import json
import re
import tomllib
import typing
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Self

from pss_fast.errors import OptionError, cause
from pss_fast.pages.stream import PathLike
from pss_fast.runtime.models import current_name
from pss_fast.runtime.network import Device
from pss_fast.runtime.workers import DEFAULT_TIMEOUT
from pss_fast.service.choices import choice
from pss_fast.splitting.model import DEFAULT_MODEL
from pss_fast.splitting.output.layout import Layout
from pss_fast.splitting.paper.methods import Linkage
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.splitter import Method, Splitter

_FORMAT = 1
_MAX_BYTES = 1 << 20
# TOML knows these two words only in lower case.
_SWITCH = re.compile(r"^[ \t]*[\w-]+[ \t]*=[ \t]*(?:true|false)\b", re.IGNORECASE | re.MULTILINE)
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "a text in quotes"}


@dataclass(frozen=True, kw_only=True)
class Profile:
    """The settings for splitting streams and writing their documents."""

    model: str = DEFAULT_MODEL
    device: Device = "auto"
    method: Method = "sequence"
    linkage: Linkage = 1
    read: bool = True
    ocr: bool = False
    sure: float | None = None
    count: int | None = None
    join: bool | None = None  # None is as False, but refuses two inputs under `two_pass`
    templates: str | None = None  # the path of a template index
    timeout: float = DEFAULT_TIMEOUT
    rules: Rules = field(default_factory=Rules)
    layout: Layout = field(default_factory=Layout)

    def __post_init__(self) -> None:
        if self.count is not None and self.count < 1:
            raise OptionError(f"count must be at least 1, not {self.count}")
        if self.layout.needs("barcode") and not self.rules.start_barcode:
            raise OptionError("a name with {barcode} needs start_barcode")
        if self.layout.needs("template") and not self.templates:
            raise OptionError("a name with {template} needs templates")
        self.rules.check_count(self.count)

    @classmethod
    def load(cls, file: PathLike, **overrides: Any) -> Self:
        """Reads a TOML profile. Its model and templates are relative to its own folder."""
        path = Path(file)
        settings = _read_settings(path)
        if "model" in settings and (path.parent / settings["model"]).is_dir():
            settings["model"] = str(path.parent.absolute() / settings["model"])
        if "templates" in settings:
            settings["templates"] = str(path.parent.absolute() / settings["templates"])
        try:
            return cls.of(**settings | overrides)
        except OptionError as error:
            raise OptionError(f"{path}: {error}") from error

    @classmethod
    def of(cls, **settings: Any) -> Self:
        """Makes a profile from the keys of a profile file, which are the command's options."""
        if unknown := settings.keys() - KEYS.keys():
            raise OptionError(f"there is no setting {unknown.pop()}")
        settings = {key: _as_listed(key, value) for key, value in settings.items()}
        rules, layout = (
            {key.name: settings.pop(key.name) for key in fields(part) if key.name in settings}
            for part in (Rules, Layout)
        )
        return cls(**settings, rules=Rules(**rules), layout=Layout(**layout))

    def anywhere(self) -> Self:
        """Returns the profile with absolute paths, for a process with another working folder."""
        is_folder = current_name(self.model) != DEFAULT_MODEL and Path(self.model).is_dir()
        model = str(Path(self.model).absolute()) if is_folder else self.model
        templates = self.templates and str(Path(self.templates).absolute())
        return replace(self, model=model, templates=templates)

    def splitter(self, workers: int | None = 0, threads: int | None = None) -> Splitter:
        """Makes a `Splitter` with these settings."""
        return Splitter(
            self.model,
            self.device,
            method=self.method,
            linkage=self.linkage,
            read=self.read,
            ocr=self.ocr,
            sure=self.sure,
            rules=self.rules,
            templates=self.templates,
            workers=workers,
            threads=threads,
            timeout=self.timeout,
        )


KEYS = {
    key: kind
    for part in (Profile, Rules, Layout)
    for key, kind in typing.get_type_hints(part).items()
    if key not in ("rules", "layout")
}


def _read_table(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise OptionError(f"{path}: a profile is limited to 1 MB")
        data = path.read_bytes()
        text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
        return tomllib.loads(_SWITCH.sub(lambda line: line[0].lower(), text))
    except UnicodeError as error:
        raise OptionError(f"{path} is not text in UTF-8 or UTF-16: {cause(error)}") from error
    except (OSError, RecursionError) as error:
        raise OptionError(f"{path}: {cause(error)}") from error
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
        hint = "; put a text with backslashes in single quotes" if "\\" in line else ""
        raise OptionError(f"{path}: {cause(error)}: {line.strip()[:200]}{hint}") from error


def _read_settings(path: Path) -> dict[str, Any]:
    """Reads a profile file, and checks each setting's name and type."""
    settings = {}
    for written, value in _read_table(path).items():
        key = written.lower().replace("-", "_")
        if key == "version":
            if value != _FORMAT:
                raise OptionError(f"{path} has version {value!r}; this release reads {_FORMAT}")
            continue
        if isinstance(value, dict):
            raise OptionError(f"{path}: a profile has no sections; remove the line [{written}]")
        if key not in KEYS:
            hint = "".join(f"; do you mean {k}?" for k in difflib.get_close_matches(key, KEYS, 1))
            raise OptionError(f"{path}: there is no setting {written}{hint}")
        if key in settings:
            raise OptionError(f"{path}: {key} is set twice")
        if isinstance(value, str) and min(value, default=" ") < " ":
            raise OptionError(
                f"{path}: put {written} in single quotes, or its backslashes are lost"
            )
        allowed, value = _allowed(KEYS[key]), _as_listed(key, value)
        if not any(
            value == a or type(value) is a or (type(value), a) == (int, float) for a in allowed
        ):
            wanted = " or ".join(_KINDS.get(a, f'"{a}"') for a in allowed)
            raise OptionError(f"{path}: {written} must be {wanted}, not {value!r}")
        settings[key] = value
    return settings


def _as_listed(key: str, value: Any) -> Any:
    """Normalises a value that is one of its setting's fixed words. Any other stays as it is."""
    word = choice(value) if isinstance(value, str) else None
    return word if word in _allowed(KEYS[key]) else value


def _allowed(kind: Any) -> list[Any]:
    """Returns the types and the literal values in an annotation."""
    if typing.get_origin(kind) is Literal:
        return list(typing.get_args(kind))
    if parts := typing.get_args(kind):
        return [allowed for part in parts for allowed in _allowed(part)]
    return [] if kind is type(None) else [kind]
