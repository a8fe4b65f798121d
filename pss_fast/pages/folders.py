"""Which files of a folder are pages, and in what order."""

import re
import unicodedata
from collections.abc import Container, Iterable
from os import PathLike
from pathlib import Path

from pss_fast.errors import InputError, cause
from pss_fast.pages.files import read_file
from pss_fast.pages.formats import HEAD_BYTES, format_of

# A file with one of these endings is a page even if it cannot be decoded, so that it is reported.
_PAGE_SUFFIXES = frozenset(
    {
        ".avif",
        ".bmp",
        ".dng",
        ".gif",
        ".heic",
        ".heif",
        ".j2k",
        ".jb2",
        ".jfif",
        ".jp2",
        ".jpe",
        ".jpeg",
        ".jpg",
        ".jxl",
        ".pbm",
        ".pcx",
        ".pgm",
        ".png",
        ".pnm",
        ".ppm",
        ".tif",
        ".tiff",
        ".webp",
    }
)
SCAN_SUFFIXES = _PAGE_SUFFIXES | {".pdf"}
_SYSTEM_FILES = frozenset({"thumbs.db", "ehthumbs.db", "desktop.ini", "@eadir", "__macosx"})


def natural_key(path: Path) -> tuple[list[str | int], str]:
    """Orders page2 before page10, and scan.jpg before "scan (2).jpg"."""
    name = path.stem if path.suffix.lower() in _PAGE_SUFFIXES else path.name
    parts = re.split(r"(\d+)", unicodedata.normalize("NFC", name).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def is_visible(path: Path) -> bool:
    """As opposed to what operating systems leave behind."""
    return not path.name.startswith(".") and path.name.lower() not in _SYSTEM_FILES


def visible_entries(folder: Path) -> list[Path]:
    return sorted(filter(is_visible, folder.iterdir()), key=natural_key)


def files_below(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """At any depth and in order. Links to folders are not followed."""
    try:
        entries = visible_entries(folder)
    except OSError as error:
        raise InputError(f"{folder}: {cause(error)}") from error
    found = []
    for path in entries:
        if path.is_dir() and not path.is_symlink():
            found += files_below(path, suffixes)
        elif path.suffix.lower() in suffixes:
            found.append(path)
    return found


def is_named_like_scan(path: Path) -> bool:
    return path.suffix.lower() in SCAN_SUFFIXES


def is_scan(path: Path) -> bool:
    return is_named_like_scan(path) or _is_image(path)


def list_folder(folder: Path) -> tuple[list[Path], list[str]]:
    """The page files in order, and the names of the other entries that a user may care about."""
    pages, skipped = [], []
    for path in visible_entries(folder):
        if path.is_dir():
            skipped.append(path.name)
        elif path.suffix.lower() == ".pdf":
            raise InputError(
                f"the folder holds a PDF, {path.name}, and only images can be the pages of a "
                "folder; to split each PDF, name the files"
            )
        elif is_scan(path):
            pages.append(path)
        else:
            skipped.append(path.name)
    if not pages:
        raise InputError("the folder holds no page images")
    return pages, skipped


def added_pages(folder: Path, known: Container[Path]) -> list[Path]:
    unknown = (path for path in folder.iterdir() if path not in known and is_visible(path))
    return sorted(path for path in unknown if not path.is_dir() and is_scan(path))


def _is_image(path: Path) -> bool:
    """One that is damaged counts too, since reading it will name the cause."""
    try:
        return format_of(read_file(path, size=HEAD_BYTES)) not in (None, "PDF", "archive")
    except OSError:
        return False


Paths = str | PathLike[str] | Iterable[str | PathLike[str]]


def distinct_paths(inputs: Paths) -> list[Path]:
    paths = [Path(inputs)] if isinstance(inputs, str | PathLike) else map(Path, inputs)
    return list({path.resolve(): path for path in paths}.values())


def stream_name(path: Path) -> str:
    return _named(path).name if path.is_dir() else path.stem


def list_scans(folder: Path) -> list[Path]:
    """The PDFs, images and folders in it, in natural order."""
    return [path for path in _entries(folder) if path.is_dir() or is_scan(path)]


def list_json(folder: Path) -> list[Path]:
    return [path for path in _entries(folder) if path.suffix.lower() == ".json"]


def _entries(folder: Path) -> list[Path]:
    try:
        return visible_entries(folder)
    except OSError as error:
        raise InputError(f"{folder}: {cause(error)}") from error


def _named(path: Path) -> Path:
    return path.resolve() if path.name in ("", "..") else path
