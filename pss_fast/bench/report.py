"""Writes the measurements as JSON, as a table and as a chart."""

import json
import os
import re
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from pss_fast.bench.chart import chart_png
from pss_fast.bench.timing import Measure, rounded
from pss_fast.errors import OutputError, cause
from pss_fast.files.atomic import replace_whole
from pss_fast.files.outputs import Inputs, check_free
from pss_fast.runtime.machine import Machine

FORMAT = 1
FILES = "bench.json", "bench.md", "bench.png"
HEADER = ["Measure", "Unit", "pss-fast", "Baseline", "Times better", "The baseline is"]


@dataclass(frozen=True)
class Report:
    machine: Machine
    model: str
    device: str
    device_reason: str
    measures: list[Measure]
    date: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))

    @property
    def title(self) -> str:
        machine = self.machine
        where = self.device_reason if self.device == "cuda" else "the CPU"
        return f"pss-fast {machine.versions['pss-fast']} with {self.model} on {where}; {machine}"

    def as_json(self) -> dict[str, Any]:
        measures = [asdict(m) | {"times_better": m.times_better} for m in self.measures]
        return {"format": FORMAT, **asdict(self), "measures": measures}

    def sections(self) -> list[tuple[str, list[list[str]]]]:
        """Returns each section's title, with its rows under `HEADER`."""
        return [
            (section, [_row(measure) for measure in measures])
            for section, measures in groupby(self.measures, lambda measure: measure.section)
        ]

    def write(self, folder: str | os.PathLike[str], *, force: bool = False) -> list[Path]:
        paths = free_paths(Path(folder), Inputs(), force)
        contents = (
            json.dumps(self.as_json(), indent=2).encode() + b"\n",
            self._markdown().encode(errors="replace"),
            chart_png(self.title, self.measures),
        )
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
            for path, content in zip(paths, contents, strict=True):
                replace_whole(path, content)
        except OSError as error:
            raise OutputError(f"{folder}: {cause(error)}") from error
        return paths

    def _markdown(self) -> str:
        lines = [_as_text(self.title)]
        for section, rows in self.sections():
            rule = ["---", "---", "---:", "---:", "---:", "---"]
            lines += ["", f"## {_as_text(section)}", ""]
            lines += (f"| {' | '.join(row)} |" for row in (HEADER, rule, *rows))
        return "\n".join(lines) + "\n"


def free_paths(folder: Path, inputs: Inputs, force: bool) -> list[Path]:
    paths = [folder / name for name in FILES]
    for path in paths:
        check_free(path, inputs, force)
    return paths


def _row(m: Measure) -> list[str]:
    figures = (rounded(x) if x is not None else "" for x in (m.value, m.baseline, m.times_better))
    return [m.name, m.unit, *figures, m.baseline_name or ""]


def _as_text(text: str) -> str:
    """Escapes text for Markdown, so that a file's name cannot become a link or HTML."""
    return re.sub(r"[\\`*_\[\]<>&|#!]", r"\\\g<0>", " ".join(text.split()))
