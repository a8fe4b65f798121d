"""Counts what one manifest records, and adds such counts up."""

from collections.abc import Iterable
from typing import NamedTuple

from pss_fast.labels import checksum
from pss_fast.manifest import Manifest, changed_cuts, reading_order, sure_threshold


class Counts(NamedTuple):
    """The figures of one scan, of a day, or of a whole report."""

    scans: int = 0
    pages: int = 0
    documents: int = 0
    scans_without_review: int = 0
    documents_without_review: int = 0
    doubts: int = 0
    open_doubts: int = 0
    cuts_added: int = 0
    cuts_removed: int = 0
    scans_reviewed: int = 0
    scans_held: int = 0
    pages_left_out: int = 0
    pages_unreadable: int = 0

    @property
    def share_of_scans_without_review(self) -> float | None:
        return self.scans_without_review / self.scans if self.scans else None

    @property
    def share_of_documents_without_review(self) -> float | None:
        return self.documents_without_review / self.documents if self.documents else None

    def as_json(self) -> dict[str, float | None]:
        """Returns the counts and the two shares by name."""
        names = "share_of_scans_without_review", "share_of_documents_without_review"
        shares = {name: getattr(self, name) for name in names}
        return self._asdict() | {name: share and round(share, 4) for name, share in shares.items()}


def added_up(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts, strict=True)))


def counts_of(manifest: Manifest) -> Counts:
    documents = [document["pages"] for document in manifest["documents"]]
    added, removed = changed_cuts(manifest)
    open_doubts = {entry["page"] for entry in manifest["pages"] if entry.get("doubtful")}
    doubts = open_doubts | _closed_doubts(manifest)
    looked_at = {*doubts, *added, *removed, *manifest.get("review", {}).get("answered", ())}
    is_reviewed, is_held = bool(manifest.get("reviewed")), bool(manifest.get("held"))
    is_as_split = manifest.get("checksum") == checksum(documents)
    is_untouched = is_as_split and bool(documents) and not (looked_at or is_reviewed or is_held)
    return Counts(
        scans=1,
        pages=manifest["page_count"],
        documents=len(documents),
        scans_without_review=int(is_untouched),
        documents_without_review=len(documents) - len(_documents_beside(manifest, looked_at)),
        doubts=len(doubts),
        open_doubts=len(open_doubts),
        cuts_added=len(added),
        cuts_removed=len(removed),
        scans_reviewed=int(is_reviewed),
        scans_held=int(is_held),
        pages_left_out=manifest["page_count"] - sum(map(len, documents)),
        pages_unreadable=sum(entry["role"] == "unreadable" for entry in manifest["pages"]),
    )


def _closed_doubts(manifest: Manifest) -> set[int]:
    """Returns the pages that were in doubt before a review, which clears their marks."""
    if (recorded := manifest.get("review", {}).get("doubts_as_split")) is not None:
        return set(recorded)
    if "review" not in manifest and not manifest.get("reviewed"):
        return set()
    sure = sure_threshold(manifest)
    chances = ((entry["page"], entry["start_probability"]) for entry in manifest["pages"])
    return {number for number, chance in chances if max(chance, 1 - chance) < sure}


def _documents_beside(manifest: Manifest, decisions: set[int]) -> set[int]:
    """Returns the positions of the documents on both sides of the decisions before these pages."""
    owners = {page: at for at, entry in enumerate(manifest["documents"]) for page in entry["pages"]}
    beside, previous, is_pending = set(), None, False
    for number in reading_order(manifest):
        if number in decisions:
            is_pending = True
            if previous is not None:
                beside.add(previous)
        if number in owners:  # The decision before a page that is left out reaches to the next.
            if is_pending:
                beside.add(owners[number])
            previous, is_pending = owners[number], False
    return beside
