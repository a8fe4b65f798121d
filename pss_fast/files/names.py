"""Makes file names that are safe on every system, and that no other file has."""

import os
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

UNSAFE_CHARACTERS = re.compile(r'[<>:"/\\|?*]')
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
_MAX_UNTRUSTED_BYTES = 100


def without_device(name: str) -> str:
    """Puts an underscore before a name that is empty, or that Windows takes for a device."""
    return f"_{name}" if _DEVICES.match(name) or not name else name


def name_key(name: str) -> str:
    """Returns a key that is equal for names that some file system takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def is_inside(folder: Path, name: str) -> bool:
    """Whether a name, with `/` after each subfolder, leads to a place inside the folder."""
    *subfolders, _ = parts = name.split("/")
    if "\0" in name or any(part in ("", "..") or Path(part).name != part for part in parts):
        return False
    if not subfolders:
        return True
    return Path(os.path.realpath(folder.joinpath(*subfolders))).is_relative_to(folder.resolve())


def free_name(name: str, is_taken: Callable[[str], bool]) -> str:
    """Returns a name that is not taken, from `name`, `name_2`, `name_3` and so on.

    It bisects, as a scanner may use one name for years.
    """
    if not is_taken(name):
        return name
    taken, free = 1, 2
    while is_taken(f"{name}_{free}"):
        taken, free = free, 2 * free
    while free - taken > 1:
        middle = (taken + free) // 2
        taken, free = (middle, free) if is_taken(f"{name}_{middle}") else (taken, middle)
    return f"{name}_{free}"


def safe_name(untrusted: str) -> str:
    """Makes a file name of any text: no path, no hidden file, nothing that looks like an option."""
    text = "".join(c if c.isprintable() else "_" for c in UNSAFE_CHARACTERS.sub("_", untrusted))
    text = text.encode()[:_MAX_UNTRUSTED_BYTES].decode(errors="ignore")
    return re.sub(r"^[-.~ ]|[. ]$", "_", text)
