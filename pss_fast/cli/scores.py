"""Boundary scores as a table."""

from typing import TYPE_CHECKING

from pss_fast.cli.console import print_table

if TYPE_CHECKING:
    from pss_fast.metrics import BoundaryScores


def print_scores(title: str, rows: "list[tuple[str, BoundaryScores]]", *, streams: bool) -> None:
    """`streams` says that the rows are whole streams, which can be exact."""
    table = [
        [title, "Page F1", "PQ", "Exact documents", "Exact streams", "Missed cuts", "Extra cuts"]
    ]
    for name, scores in rows:
        shares = f"{scores.exact_documents:.1%}", f"{scores.exact_streams:.0%}"
        cuts = f"{scores.missed_cuts:,}", f"{scores.extra_cuts:,}"
        table.append([name, f"{scores.f1:.4f}", f"{scores.pq:.4f}", *shares, *cuts])
    print_table(table if streams else [row[:4] + row[5:] for row in table])
