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
from pss_fast.runtime.model_cache import ModelCache
from pss_fast.runtime.models import current_name
from pss_fast.runtime.network import Device
from pss_fast.runtime.workers import DEFAULT_TIMEOUT
from pss_fast.service.choices import choice
from pss_fast.splitting.indexing.options import Indexing, as_mapping
from pss_fast.splitting.model import DEFAULT_MODEL
from pss_fast.splitting.output.destination import Destination
from pss_fast.splitting.output.layout import Layout
from pss_fast.splitting.output.name_pattern import NamePattern
from pss_fast.splitting.paper.methods import Linkage
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.splitter import Method, Splitter

_FORMAT = 1
_MAX_BYTES = 1 << 20
# TOML knows these two words only in lower case.
_SWITCH = re.compile(r"^[ \t]*[\w-]+[ \t]*=[ \t]*(?:true|false)\b", re.IGNORECASE | re.MULTILINE)
_INDEXES = {"templates", "classes"}
# The settings that are tables, with what one entry is called and how the command takes it.
_TABLES = {"fields": ("field", "NAME=REGEX"), "metadata": ("metadata", "KEY=VALUE")}
_PLAUSIBLE_NAMES = ("model", "device", "method", "count", "index")  # for a field or metadata too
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
    classes: str | None = None  # the path of a file from `teach`
    timeout: float = DEFAULT_TIMEOUT
    rules: Rules = field(default_factory=Rules)
    indexing: Indexing = field(default_factory=Indexing)
    layout: Layout = field(default_factory=Layout)

    def __post_init__(self) -> None:
        if self.count is not None and self.count < 1:
            raise OptionError(f"count must be at least 1, not {self.count}")
        pattern = NamePattern(self.layout.names, self.indexing.field_names)
        if pattern.needs("class") and not self.classes:
            raise OptionError("a name with {class} needs classes")
        if pattern.needs("barcode") and not self.rules.start_barcode:
            raise OptionError("a name with {barcode} needs start_barcode")
        if pattern.needs("template") and not self.templates:
            raise OptionError("a name with {template} needs templates")
        self.rules.check_count(self.count)

    @classmethod
    def load(cls, file: PathLike, **overrides: Any) -> Self:
        """Reads a TOML profile. Its model, templates and classes are relative to its own folder."""
        path = Path(file)
        settings = _read_settings(path)
        if "model" in settings and (path.parent / settings["model"]).is_dir():
            settings["model"] = str(path.parent.absolute() / settings["model"])
        for key in settings.keys() & _INDEXES:
            settings[key] = str(path.parent.absolute() / settings[key])
        try:
            for key in overrides.keys() & settings.keys() & _TABLES.keys():
                overrides[key] = settings[key] | as_mapping(overrides[key], *_TABLES[key])
            return cls.of(**settings | overrides)
        except OptionError as error:
            raise OptionError(f"{path}: {error}") from error

    @classmethod
    def of(cls, **settings: Any) -> Self:
        """Makes a profile from the keys of a profile file, which are the command's options."""
        if unknown := settings.keys() - KEYS.keys():
            raise OptionError(f"there is no setting {unknown.pop()}")
        settings = {key: _as_listed(key, value) for key, value in settings.items()}
        rules, indexing, layout = (
            {key.name: settings.pop(key.name) for key in fields(part) if key.name in settings}
            for part in (Rules, Indexing, Layout)
        )
        return cls(
            **settings, rules=Rules(**rules), indexing=Indexing(**indexing), layout=Layout(**layout)
        )

    def anywhere(self) -> Self:
        """Returns the profile with absolute paths, for a process with another working folder."""
        is_folder = current_name(self.model) != DEFAULT_MODEL and Path(self.model).is_dir()
        model = str(Path(self.model).absolute()) if is_folder else self.model
        templates, classes = (p and str(Path(p).absolute()) for p in (self.templates, self.classes))
        return replace(self, model=model, templates=templates, classes=classes)

    def destination(self, folder: Path, stem: str, **options: Any) -> Destination:
        """Returns where a stream's files go. `options` are those of `Destination`."""
        return Destination(folder, stem, self.layout, fields=self.indexing.field_names, **options)

    def splitter(
        self, workers: int | None = 0, threads: int | None = None, models: ModelCache | None = None
    ) -> Splitter:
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
            classes=self.classes,
            **vars(self.indexing),
            workers=workers,
            threads=threads,
            timeout=self.timeout,
            models=models,
        )


KEYS = {
    key: kind
    for part in (Profile, Rules, Indexing, Layout)
    for key, kind in typing.get_type_hints(part).items()
    if key not in ("rules", "indexing", "layout")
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
        key = "fields" if key == "field" else key  # as the flag is called
        if isinstance(value, dict) and key not in _TABLES:
            raise OptionError(
                f"{path}: a profile has no sections but [fields] and [metadata]; "
                f"remove the line [{written}]"
            )
        if key not in KEYS:
            hint = "".join(f"; do you mean {k}?" for k in difflib.get_close_matches(key, KEYS, 1))
            raise OptionError(f"{path}: there is no setting {written}{hint}")
        if key in settings:
            raise OptionError(f"{path}: {key} is set twice")
        if key in _TABLES:
            settings[key] = _read_pairs(path, key, value)
            continue
        _check_quotes(path, written, value)
        allowed, value = _allowed(KEYS[key]), _as_listed(key, value)
        if not any(
            value == a or type(value) is a or (type(value), a) == (int, float) for a in allowed
        ):
            wanted = " or ".join(_KINDS.get(a, f'"{a}"') for a in allowed)
            raise OptionError(f"{path}: {written} must be {wanted}, not {value!r}")
        settings[key] = value
    return settings


def _read_pairs(path: Path, key: str, value: Any) -> dict[str, str]:
    """Reads a table of texts, or a list of them as the command takes them."""
    for name, text in value.items() if isinstance(value, dict) else ():
        # All that follows a section's line belongs to it.
        setting = name.lower().replace("-", "_")
        if setting in KEYS and (not isinstance(text, str) or setting not in _PLAUSIBLE_NAMES):
            raise OptionError(f"{path}: {name} is a setting; move it above the line [{key}]")
    try:
        pairs = as_mapping(value, *_TABLES[key])
    except OptionError as error:
        raise OptionError(f"{path}: {error}") from error
    for name, text in pairs.items():
        _check_quotes(path, name, text)
    return pairs


def _check_quotes(path: Path, name: str, value: Any) -> None:
    if isinstance(value, str) and min(value, default=" ") < " ":
        raise OptionError(f"{path}: put {name} in single quotes, or its backslashes are lost")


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
