"""Makes the report on the manifests under some folders, and writes it in each of its forms."""

import os
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from pss_fast.errors import InputError, OptionError, cause
from pss_fast.files.json_csv import csv_bytes
from pss_fast.files.outputs import Inputs, one_file
from pss_fast.pages.inputs import Paths, distinct_paths
from pss_fast.service.report.counts import Counts, added_up
from pss_fast.service.report.page import html_parts
from pss_fast.service.report.periods import DAY
from pss_fast.service.report.scans import read_scans

_FORMAT = 1
# These endings keep a report from replacing a manifest or a scan.
CSV_SUFFIXES, HTML_SUFFIXES = (".csv",), (".html", ".htm")


@dataclass(frozen=True)
class Account:
    """What was split and corrected, by day and in total."""

    folders: list[Path]
    days: dict[date, Counts]  # in order, and only those with a scan
    problems: list[str]  # why files were skipped

    @property
    def total(self) -> Counts:
        return added_up(self.days.values())

    def as_json(self) -> dict[str, Any]:
        days = [{"day": str(day), **counts.as_json()} for day, counts in self.days.items()]
        return {"format": _FORMAT, **self.total.as_json(), "days": days, "problems": self.problems}

    def write_csv(self, file: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes a row for each day. It has none for the total, so that columns can be summed."""
        rows = [[str(day), *counts.as_json().values()] for day, counts in self.days.items()]
        with one_file(Path(file), Inputs(), force, CSV_SUFFIXES) as output:
            output.write(csv_bytes([["day", *Counts().as_json()], *rows]))

    def write_html(self, file: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes one page with charts and tables."""
        with one_file(Path(file), Inputs(), force, HTML_SUFFIXES) as output:
            output.writelines(map(str.encode, html_parts(self.folders, self.days, self.problems)))


def report(folders: Paths, *, since: date | None = None, until: date | None = None) -> Account:
    """Counts the scans whose manifests lie under these folders, from `since` to `until` inclusive.

    A damaged manifest is skipped, and named in the result's `problems`.
    """
    first, last = (since or date.min).toordinal(), (until or date.max).toordinal()
    if first > last:
        raise OptionError(f"the first day, {since}, is after the last, {until}")
    paths = _readable(folders)
    scans, problems = read_scans(paths)
    totals = DAY.totals((scan.day, scan.counts) for scan in scans)
    days = {date.fromordinal(n): counts for n, counts in totals.items() if first <= n <= last}
    return Account(paths, days, problems)


def _readable(folders: Paths) -> list[Path]:
    """Refuses a folder that cannot be listed, which would pass for one without scans."""
    paths = distinct_paths(folders)
    for path in paths:
        try:
            os.scandir(path).close()
        except NotADirectoryError:
            raise InputError(f"{path} is not a folder; name one that holds manifests") from None
        except OSError as error:
            raise InputError(f"{path}: {cause(error)}") from error
    return paths
