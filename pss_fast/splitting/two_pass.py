"""Checks that the files of a joined stream are all the fronts, and then all the backs."""

import re
from itertools import accumulate, groupby
from typing import NamedTuple

from pss_fast.errors import InputError
from pss_fast.pages.inputs import with_real_name
from pss_fast.pages.stream import Member

_FRONTS = re.compile(r"(?<![a-z])(?:fronts?|odds?|rectos?)(?![a-z])", re.IGNORECASE)
_BACKS = re.compile(r"(?<![a-z])(?:backs?|evens?|versos?)(?![a-z])", re.IGNORECASE)


class _Part(NamedTuple):
    """A file or a folder, which holds only fronts or only backs."""

    name: str
    page_count: int

    def __str__(self) -> str:
        return f"{self.name} has {self.page_count} {'page' if self.page_count == 1 else 'pages'}"


def check_passes(members: list[Member]) -> list[str]:
    """Refuses files that would put backs behind the wrong fronts. Returns warnings."""
    parts = _parts(members)
    if len(parts) == 1:
        raise InputError(
            f"two passes need the fronts and the backs, and there is only {parts[0].name}"
        )
    ends = list(accumulate(2 * part.page_count for part in parts))
    if (page_count := ends[-1] // 2) not in ends:
        found = (
            f"{parts[0]} and {parts[1]}"
            if len(parts) == 2
            else f"no file ends half way through these {page_count} pages"
        )
        raise InputError(f"two passes need as many backs as fronts, but {found}")
    middle = ends.index(page_count) + 1
    # By name, backs.pdf comes before fronts.pdf.
    early = [part.name for part in parts[:middle] if _says(part, _BACKS, _FRONTS)]
    late = [part.name for part in parts[middle:] if _says(part, _FRONTS, _BACKS)]
    if early and late:
        raise InputError(
            f"all fronts must come first, but {early[0]} comes before {late[0]}; "
            "change their order or their names"
        )
    if 2 < len(parts) < page_count:  # They might as well be several piles, each with its backs.
        return [f"the files before {parts[middle].name} are taken as fronts, and the rest as backs"]
    return []


def _parts(members: list[Member]) -> list[_Part]:
    """Returns the inputs or, if a folder is the only one, its files."""
    parts, has_one_input = list[_Part](), len({member.folder for member in members}) == 1
    for folder, inside in groupby(members, lambda member: member.folder):
        if folder is None or has_one_input:
            parts += (_Part(member.name, member.page_count) for member in inside)
        else:
            parts.append(_Part(with_real_name(folder).name, sum(m.page_count for m in inside)))
    return parts


def _says(part: _Part, side: re.Pattern[str], other_side: re.Pattern[str]) -> bool:
    return bool(side.search(part.name)) and not other_side.search(part.name)
