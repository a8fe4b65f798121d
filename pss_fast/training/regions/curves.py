"""Plots training curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from pss_fast.training.regions.fit import CurvePoint

_TITLES = "Loss", "Pixel accuracy", "Mean Dice"

Curves = Mapping[str, Sequence[CurvePoint]]


def plot_curves(rows: Mapping[str, Curves], steps_per_epoch: float, path: Path) -> None:
    """Draws a row of panels for each network, with a colour for each of its runs."""
    figure = Figure((12, 0.3 + 3 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), len(_TITLES), squeeze=False)
    for panels, (network, runs) in zip(grid, rows.items(), strict=True):
        for column, (panel, title) in enumerate(zip(panels, _TITLES, strict=True)):
            for colour, (run, curve) in enumerate(runs.items()):
                for part, style in (("training", "-"), ("held_out", "--")):
                    points = [
                        (p.step / steps_per_epoch, m[column])
                        for p in curve
                        if (m := getattr(p, part))
                    ]
                    name, mark = f"{run}, {part.replace('_', ' ')}", "o" if len(points) == 1 else ""
                    if points:
                        panel.plot(
                            *zip(*points, strict=True), f"C{colour}{mark}{style}", label=name
                        )
            panel.set(title=f"{network}: {title.lower()}", xlabel="Epoch")
            panel.grid(alpha=0.3)
    handles, names = grid[0, 0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=len(names), frameon=False)
    figure.savefig(path, dpi=90, metadata={"Software": None})
