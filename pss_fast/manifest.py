"""The manifest, which records how a stream was split: its type, and every change made to one.

A manifest is a dictionary in the shape of its JSON file, so that keys which a user or a later
release has added are kept. Other modules read it freely, and change it only through this one.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict, cast

from pss_fast.errors import InputError
from pss_fast.files.json_csv import read_json
from pss_fast.labels import FORMAT, checksum, labels_of_manifest

if TYPE_CHECKING:  # Reading a manifest needs no decoder.
    from pss_fast.pages.stream import Member, Stream

Role = Literal["content", "blank", "separator", "unreadable"]
TextLayerState = Literal["added", "own", "none", "failed"]
Tag = tuple[str | None, float, str | None]  # a name, its confidence, and why there is none
TAG_SETTINGS = {"template": "templates", "class": "classes"}  # with the index's fingerprint

_MAY_BE_LEFT_OUT = ("blank", "separator")
_OF_PAGES = (
    "answered",
    "cuts",
    "joins",
    "doubts_as_split",
)  # the lists in a review that are read again
_USUAL_SURE = 0.9  # of the bundled models; a manifest records only another threshold
_LEFT_OUT_IN_REVIEW = "left out in review"
_NO_TEXT_LAYER = "no text layer could be added to page"


class AsRead(TypedDict):
    """What a document's fields were read from, and as what. It shows which values were typed."""

    pages: str
    fields: dict[str, str | None]


# `class` cannot be written as an attribute.
_Classified = TypedDict("_Classified", {"class": str | None}, total=False)


class _Tagged(_Classified, total=False):
    class_confidence: float
    template: str | None
    template_confidence: float


class DocumentEntry(_Tagged):
    pages: list[int]  # counted from 1
    confidence: NotRequired[float]
    file: NotRequired[str | None]
    barcode: NotRequired[str]
    fields: NotRequired[dict[str, str | None]]
    reasons: NotRequired[dict[str, str]]  # why a field, the class or the template has no value
    as_read: NotRequired[AsRead]
    bookmark: NotRequired[str]


class PageEntry(_Tagged):
    page: int
    role: Role
    start_probability: float
    doubtful: NotRequired[bool]
    reasons: list[str]
    image: NotRequired[str]  # its own file's name, in a folder of images
    source: NotRequired[str]  # in a joined stream, the name of its file
    source_page: NotRequired[int]  # and its number there
    barcode: NotRequired[str]
    left_out: NotRequired[bool]
    typed: NotRequired[list[str]]  # those of its tags that a person has given
    rotation: NotRequired[int | None]  # degrees, clockwise, that set it upright; None if unknown
    text_layer: NotRequired[TextLayerState]
    placeholder: NotRequired[bool]  # a sheet with the cause stands in for it
    role_as_split: NotRequired[Role]  # before a review left it out


class SourceEntry(TypedDict):
    """One of the files of a joined stream."""

    name: str
    first_page: int  # its number in the stream
    page_count: int
    fingerprint: str | None
    path: NotRequired[str | None]  # from the manifest's folder


class FileEntry(TypedDict):
    name: str
    size: int
    fingerprint: NotRequired[str]


class DeliveredEntry(TypedDict):
    """A document that a watch folder has delivered ahead of its scan's review."""

    number: int
    pages: list[int]
    file: FileEntry


Numbered = dict[int, DocumentEntry]  # by the number that a file's name may have


class ReviewEntry(TypedDict, total=False):
    """What a review or a correction has changed. A cut goes by the page after it."""

    cuts_added: list[int]
    cuts_removed: list[int]
    answered: list[int]  # the pages whose cuts the operator decided, in that order
    cuts: list[int]  # with `joins`: where documents would start if no page were left out
    joins: list[int]
    doubts_as_split: list[int]
    started_at: str
    finished_at: str


class Manifest(TypedDict):
    format: int
    source: str
    source_path: NotRequired[str | None]
    fingerprint: str | None
    page_count: int
    model: str
    weights: NotRequired[str]  # a digest of the model's files
    method: str
    device: str
    settings: dict[str, Any]
    split_at: NotRequired[str]  # as `now` gives it
    sources: NotRequired[list[SourceEntry]]  # if the stream is joined
    documents: list[DocumentEntry]
    checksum: str  # of the documents' pages as they were split
    starts_as_split: NotRequired[list[int]]  # their first pages then
    order: NotRequired[list[int]]  # of the paper, if that is not the stream's
    pages: list[PageEntry]
    warnings: list[str]
    output: NotRequired[dict[str, Any]]
    files: NotRequired[list[FileEntry]]
    held: NotRequired[bool]  # by a watch folder, until its review
    delivered: NotRequired[list[DeliveredEntry]]  # while it is held
    kept: NotRequired[bool]  # the copy beside the scan in a watch folder's `done`
    reviewed: NotRequired[bool]
    review: NotRequired[ReviewEntry]
    written_at: NotRequired[str]


def now() -> str:
    """Returns the local time with its offset, such as 2027-01-31T09:30:00+01:00."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH", "")  # the convention for reproducible output
    time = (
        datetime.fromtimestamp(int(fixed)) if re.fullmatch(r"\d{1,10}", fixed) else datetime.now()
    )
    return time.astimezone().isoformat(timespec="seconds")


def new_manifest(
    *,
    source: str,
    fingerprint: str | None,
    model: str,
    weights: str,
    method: str,
    device: str,
    settings: Mapping[str, Any],
    split_at: str,
    documents: list[DocumentEntry],
    order: list[int] | None,
    pages: list[PageEntry],
    warnings: Iterable[str],
) -> Manifest:
    """Makes the manifest of a fresh split, with nothing about files yet."""
    manifest = Manifest(
        format=FORMAT,
        source=source,
        fingerprint=fingerprint,
        page_count=len(pages),
        model=model,
        weights=weights,
        method=method,
        device=device,
        settings=dict(settings),
        split_at=split_at,
        documents=documents,
        checksum=checksum([document["pages"] for document in documents]),
        starts_as_split=[number for document in documents for number in document["pages"][:1]],
        order=order or [],
        pages=pages,
        warnings=list(warnings),
    )
    if not order:
        del manifest["order"]
    _mark_left_out(manifest)
    return manifest


def is_manifest(content: object) -> bool:
    """Whether some JSON is meant as a manifest, and is no label file or other data."""
    return isinstance(content, dict) and {"documents", "pages", "source"} <= content.keys()


def read_manifest(path: Path) -> Manifest:
    """Reads a manifest, which may have been corrected by hand, and refuses one that is unsound."""
    if path.is_dir() or path.suffix.lower() in (".pdf", ".tif", ".tiff"):
        raise InputError(f"{path} is no manifest; name the .json file that split wrote")
    content = read_json(path)
    if not is_manifest(content):
        raise InputError(f"{path} is no whole manifest; correct the one that split wrote")
    length = labels_of_manifest(content, str(path)).page_count
    pages, warnings = content["pages"], content.setdefault("warnings", [])
    if not isinstance(pages, list) or length != len(pages) or length != content["page_count"]:
        raise InputError(f'{path}: "pages" must have an entry for each of "page_count"')
    for number, entry in enumerate(pages, 1):
        if not _is_page_entry(entry, number):
            raise InputError(f'{path}: entry {number} of "pages" is not as split wrote it')
    if not isinstance(content.get("settings", {}), dict):
        raise InputError(f'{path}: "settings" is not as split wrote it')
    texts = [content["source"], content.get("source_path") or ""]
    keys = "barcode", *TAG_SETTINGS
    texts += [d.get(key) or "" for d in content["documents"] for key in keys]
    if not (_are_texts(texts) and _are_texts(warnings)):
        raise InputError(
            f"{path}: sources, barcodes, templates, classes and warnings must be texts in quotes"
        )
    if not isinstance(review := content.get("review", {}), dict) or not all(
        isinstance(numbers, list) and all(type(n) is int and 1 <= n <= len(pages) for n in numbers)
        for numbers in (content.get("starts_as_split", []), *(review.get(k, []) for k in _OF_PAGES))
    ):
        raise InputError(f'{path}: "starts_as_split" or "review" is not as it was written')
    if not _are_delivered_entries(content.get("delivered", [])):
        raise InputError(f'{path}: "delivered" is not as watch wrote it')
    if "sources" in content and not _are_source_entries(content["sources"]):
        raise InputError(f'{path}: "sources" is not as split wrote it')
    for number, document in enumerate(content["documents"], 1):
        if not _has_sound_fields(document):
            raise InputError(
                f"{path}: each field of document {number} must be null or a text in quotes"
            )
    manifest = cast(Manifest, content)
    if problem := page_problem(manifest):
        raise InputError(f"{path}: {problem}")
    documents = {tuple(document["pages"]) for document in manifest["documents"]}
    for entry in (e for e in manifest.get("delivered", ()) if tuple(e["pages"]) not in documents):
        pages = page_ranges(entry["pages"])
        raise InputError(f"{path}: pages {pages} have been delivered, and must stay one document")
    return manifest


def page_problem(manifest: Manifest) -> str | None:
    """Returns why these documents would lose or repeat a page, or None if they would not."""
    if not all(document["pages"] for document in manifest["documents"]):
        return "a document is empty"
    counts = Counter(page for document in manifest["documents"] for page in document["pages"])
    for page, times in counts.items():
        if not 1 <= page <= manifest["page_count"]:
            return f"there is no page {page}; the stream has {manifest['page_count']}"
        if times > 1:
            return f"page {page} is listed twice"
    for entry in manifest["pages"]:
        if entry["page"] not in counts and entry["role"] not in _MAY_BE_LEFT_OUT:
            return f"page {entry['page']} is in no document, and is neither blank nor a separator"
    return None


def reading_order(manifest: Manifest) -> list[int]:
    """Returns the page numbers in the order of the paper."""
    return manifest.get("order") or list(range(1, manifest["page_count"] + 1))


def sure_threshold(manifest: Manifest) -> float:
    """Returns the certainty under which the split marked a decision as doubtful."""
    sure = manifest.get("settings", {}).get("sure")
    return sure if isinstance(sure, int | float) else _USUAL_SURE


def front_page(pages: Sequence[int], roles: Sequence[str]) -> int:
    """Returns the page that stands for a document: its first that is not blank."""
    return next((number for number in pages if roles[number - 1] != "blank"), pages[0])


def front_pages(manifest: Manifest) -> list[int]:
    roles = [entry["role"] for entry in manifest["pages"]]
    return [front_page(document["pages"], roles) for document in manifest["documents"]]


def documents_to_write(manifest: Manifest) -> Numbered:
    """Returns the documents that have not been delivered, with the numbers that are still free."""
    delivered = manifest.get("delivered", ())
    pages, taken = {tuple(d["pages"]) for d in delivered}, {d["number"] for d in delivered}
    others = (d for d in manifest["documents"] if tuple(d["pages"]) not in pages)
    return dict(zip((n for n in count(1) if n not in taken), others, strict=False))


def starts_as_split(manifest: Manifest) -> list[int]:
    """Returns the documents' first pages before any correction.

    Release 0.1.0 did not record them, so after a correction they are inferred from the scores.
    """
    documents = [document["pages"] for document in manifest["documents"]]
    if "starts_as_split" in manifest:
        return manifest["starts_as_split"]
    if manifest.get("checksum") == checksum(documents):
        return [pages[0] for pages in documents]
    return [entry["page"] for entry in manifest["pages"] if entry["start_probability"] >= 0.5]


def changed_cuts(manifest: Manifest) -> tuple[list[int], list[int]]:
    """Returns the pages before which corrections have added a cut, and have removed one."""
    kept = {number for document in manifest["documents"] for number in document["pages"]}
    earlier, before, is_cut = set(starts_as_split(manifest)), set(), True
    for number in reading_order(manifest):
        is_cut = is_cut or number in earlier
        if is_cut and number in kept:  # The cut before a page that is now left out moves on.
            before.add(number)
            is_cut = False
    after = {document["pages"][0] for document in manifest["documents"]}
    return sorted(after - before), sorted(before - after)


def set_sources(manifest: Manifest, members: Sequence["Member"]) -> None:
    """Records the files of a joined stream, and for each page where it came from."""
    manifest["sources"] = []
    for name, first, length, fingerprint, *_ in members:
        manifest["sources"].append(
            SourceEntry(name=name, first_page=first, page_count=length, fingerprint=fingerprint)
        )
        for number, entry in enumerate(manifest["pages"][first - 1 : first - 1 + length], 1):
            entry.pop("image", None)
            entry["source"], entry["source_page"] = name, number


def page_ranges(pages: Iterable[int]) -> str:
    """Returns page numbers as ranges, such as "1-3, 7"."""
    runs: list[list[int]] = []
    for page in pages:
        if runs and runs[-1][1] == page - 1:
            runs[-1][1] = page
        else:
            runs.append([page, page])
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


# Changes to the documents


def set_tags(manifest: Manifest, key: str, tags: Sequence[Tag], index: str) -> None:
    """Gives each document its "template" or "class". `index` is that index's fingerprint."""
    for entry in manifest["pages"]:
        if key not in entry.get("typed", ()):
            _copy_tag(key, {}, entry)
    for document, front, (name, confidence, reason) in zip(
        manifest["documents"], front_pages(manifest), tags, strict=True
    ):
        if key in (entry := manifest["pages"][front - 1]).get("typed", ()):
            name, confidence, reason = cast(str | None, entry.get(key)), 1.0, None
        # The page keeps the tag too, so that a correction can tell whether it still holds.
        _copy_tag(key, {key: name, f"{key}_confidence": round(confidence, 4)}, document)
        _copy_tag(key, document, entry)
        _set_reason(document, key, reason)
    manifest["settings"] = manifest.get("settings", {}) | {TAG_SETTINGS[key]: index}


def set_fields(
    document: DocumentEntry, values: Mapping[str, str | None], reasons: Mapping[str, str | None]
) -> None:
    """Gives a document the values that were read from its pages. Those that were typed stay."""
    earlier = document["as_read"]["fields"] if "as_read" in document else {}
    present = document.get("fields", {})
    typed = {name: value for name, value in present.items() if value != earlier.get(name)}
    document["fields"] = {**values, **typed}
    for name in {**present, **values}:
        _set_reason(document, name, None if name in typed else reasons.get(name))
    document["as_read"] = AsRead(pages=page_ranges(document["pages"]), fields=dict(values))


def set_typed(manifest: Manifest, number: int, key: str, value: str | None) -> None:
    """Gives the document with this page a tag or a field's value that a person has typed."""
    roles = [entry["role"] for entry in manifest["pages"]]
    for document in (d for d in manifest["documents"] if number in d["pages"]):
        if key in TAG_SETTINGS:
            _type_tag(
                key, value, front := manifest["pages"][front_page(document["pages"], roles) - 1]
            )
            _copy_tag(key, front, document)
        else:
            document["fields"] = {**document.get("fields", {}), key: value}


def has_current_fields(document: DocumentEntry) -> bool:
    """Whether the document's fields were read from just the pages that it has now."""
    return "as_read" in document and document["as_read"]["pages"] == page_ranges(document["pages"])


def set_rotations(manifest: Manifest, rotations: Mapping[int, int | None]) -> None:
    """Records by how much these pages, by number, are turned in their documents."""
    for number, rotation in rotations.items():
        manifest["pages"][number - 1]["rotation"] = rotation


def set_indexing(manifest: Manifest, settings: Mapping[str, Any]) -> None:
    """Records the settings for fields and the way up. What is switched off leaves no value."""
    earlier = manifest.get("settings", {})
    manifest["settings"] = {
        k: v for k, v in {**earlier, **settings}.items() if v or k not in settings
    }
    if earlier.get("upright") and not settings["upright"]:
        for entry in manifest["pages"]:
            entry.pop("rotation", None)


def apply_review(manifest: Manifest, documents: list[list[int]], doubtful: set[int]) -> None:
    """Replaces the documents by a reviewer's. `doubtful` are the pages that are still in doubt."""
    manifest["starts_as_split"] = starts_as_split(manifest)
    manifest.pop("reviewed", None)  # Its files are now out of date.
    if "started_at" not in (review := manifest.setdefault("review", {})):
        doubts = [entry["page"] for entry in manifest["pages"] if entry.get("doubtful")]
        review.update({"started_at": now(), "doubts_as_split": doubts})
    kept = {number for pages in documents for number in pages}
    for entry in manifest["pages"]:
        entry["doubtful"] = entry["page"] in doubtful
        if entry["page"] not in kept and entry["role"] not in _MAY_BE_LEFT_OUT:
            entry["role_as_split"], entry["role"] = entry["role"], "separator"
            entry["reasons"].insert(0, _LEFT_OUT_IN_REVIEW)
        elif entry["page"] in kept and entry.get("role_as_split") in ("content", "unreadable"):
            entry["role"] = entry.pop("role_as_split")
            entry["reasons"] = [text for text in entry["reasons"] if text != _LEFT_OUT_IN_REVIEW]
    # A document that has changed has no file yet, and is as certain as its open doubts allow.
    before = {tuple(document["pages"]): document for document in manifest["documents"]}
    by_start = {document["pages"][0]: document for document in manifest["documents"]}
    manifest["documents"] = [
        before.get(tuple(pages)) or _changed_document(manifest, pages, by_start.get(pages[0]))
        for pages in documents
    ]
    update_after_correction(manifest)


def update_after_correction(manifest: Manifest) -> None:
    """Brings up to date what depends on the documents' pages: `left_out`, tags and so on."""
    _mark_left_out(manifest)
    added, removed = changed_cuts(manifest)
    if added or removed or "review" in manifest:
        manifest.setdefault("review", {}).update({"cuts_added": added, "cuts_removed": removed})
    keys = set[str]().union(*manifest["documents"], *manifest["pages"])
    for key in TAG_SETTINGS:
        if key in keys or TAG_SETTINGS[key] in manifest.get("settings", {}):
            _move_tags(manifest, key)
    for document in manifest["documents"]:
        for name, value in document.get("fields", {}).items():
            if value is not None:  # It may have been typed in.
                _set_reason(document, name, None)
        if "barcode" in keys and not document.get("barcode"):
            barcodes = (manifest["pages"][n - 1].get("barcode") for n in document["pages"])
            if barcode := next(filter(None, barcodes), None):
                document["barcode"] = barcode


def mark_reviewed(manifest: Manifest) -> None:
    manifest["reviewed"] = True
    manifest.setdefault("review", {})["finished_at"] = now()


def set_held(manifest: Manifest, is_held: bool) -> None:
    """Notes whether a watch folder holds the scan back for a review."""
    if is_held:
        manifest["held"] = True
    else:
        manifest.pop("held", None)


# What writing the files adds


def add_warnings(manifest: Manifest, warnings: Iterable[str]) -> None:
    manifest["warnings"] = list(dict.fromkeys([*manifest["warnings"], *warnings]))


def mark_placeholders(manifest: Manifest, reasons: Mapping[int, str]) -> None:
    """Marks the pages, by number, that could not be copied and got a placeholder."""
    for number, reason in reasons.items():
        entry = manifest["pages"][number - 1]
        if entry["role"] != "unreadable":
            entry["reasons"].append(reason)
        entry["role"], entry["placeholder"] = "unreadable", True


def set_text_layers(
    manifest: Manifest, outcomes: Mapping[int, tuple[TextLayerState, str | None]]
) -> None:
    """Records what OCR has done for these pages, by number, and why it has failed for any."""
    failures: dict[str, list[int]] = {}
    delivered = {number for entry in manifest.get("delivered", ()) for number in entry["pages"]}
    for entry in manifest["pages"]:
        if entry["page"] not in delivered:
            entry.pop("text_layer", None)
        if outcome := outcomes.get(entry["page"]):
            entry["text_layer"], error = outcome
            if error:
                failures.setdefault(error, []).append(entry["page"])
    manifest["warnings"] = [
        *(warning for warning in manifest["warnings"] if not warning.startswith(_NO_TEXT_LAYER)),
        *(f"{_NO_TEXT_LAYER} {page_ranges(pages)}: {error}" for error, pages in failures.items()),
    ]


def set_document_files(
    documents: Iterable[DocumentEntry], names: Sequence[str], bookmarks: Sequence[str] | None
) -> None:
    """Gives each document its file or, with `bookmarks`, its bookmark in the one file."""
    for position, document in enumerate(documents):
        document.pop("bookmark", None)
        document["file"] = names[position if bookmarks is None else 0]
        if bookmarks is not None:
            document["bookmark"] = bookmarks[position]


def set_output(manifest: Manifest, settings: dict[str, Any], files: list[FileEntry]) -> None:
    """Records how the files were written, and which they are, with any delivered earlier."""
    delivered = manifest.pop("delivered", [])
    files = [*(entry["file"] for entry in delivered), *files]
    manifest["output"], manifest["files"], manifest["written_at"] = settings, files, now()


def with_source_path(
    manifest: Manifest, stream: "Stream | None", folder: Path, moved_to: Path | None = None
) -> Manifest:
    """Returns the manifest with the paths of its sources from `folder`, which hold on any mount.

    `moved_to` is where the stream's file or folder is about to go. Without a stream it has no path.
    """
    way_to = cache(partial(_way, folder.resolve()))
    source = moved_to or (stream.path if stream else None)
    # These three come first in the file, for a reader.
    head = {"format": FORMAT, "source": manifest["source"], "source_path": None}
    path = way_to(source).as_posix() if source else None
    result = cast(Manifest, {**head, **manifest, "source_path": path})
    if stream and stream.members:
        files = (moved_to / m.name if moved_to else m.path for m in stream.members)
        ways = ((way_to(file.parent) / file.name).as_posix() if file else None for file in files)
        pairs = zip(manifest["sources"], ways, strict=True)
        result["sources"] = [{**entry, "path": way} for entry, way in pairs]
    return result


def _way(folder: Path, target: Path) -> Path:
    with suppress(ValueError):  # another drive
        return Path(os.path.relpath(target.resolve(), folder))
    return target


def _mark_left_out(manifest: Manifest) -> None:
    kept = {number for document in manifest["documents"] for number in document["pages"]}
    for entry in manifest["pages"]:
        if entry["page"] in kept:
            entry.pop("left_out", None)
        else:
            entry["left_out"] = True


def _move_tags(manifest: Manifest, key: str) -> None:
    """Gives each document the tag of its front page, unless someone has plainly typed another."""
    documents, pages = manifest["documents"], manifest["pages"]
    read = {entry.get(key) for entry in pages}
    is_as_split = manifest.get("checksum") == checksum([d["pages"] for d in documents])
    is_wanted = TAG_SETTINGS[key] in manifest.get("settings", {})
    for document, number in zip(documents, front_pages(manifest), strict=True):
        front, name = pages[number - 1], document.get(key)
        if key in document and name != front.get(key) and (is_as_split or name not in read):
            _type_tag(key, name, front)
        _copy_tag(key, front, document)
        if document.get(key):
            _set_reason(document, key, None)
        elif is_wanted and key not in front:
            _set_reason(document, key, "its first page has changed since the split")
        elif is_wanted and (name or key not in document.get("reasons", {})):
            _set_reason(document, key, f"like no {key}")


def _type_tag(key: str, name: object, front: PageEntry) -> None:
    _copy_tag(key, {key: name, f"{key}_confidence": 1.0}, front)
    front["typed"] = sorted({*front.get("typed", ()), key})


def _copy_tag(key: str, origin: Mapping[str, Any], target: Any) -> None:
    """Copies a tag with its confidence, or removes it if the origin has none."""
    for name in key, f"{key}_confidence":
        if name in origin:
            target[name] = origin[name]
        else:
            target.pop(name, None)


def _set_reason(document: DocumentEntry, name: str, reason: str | None) -> None:
    reasons = document.setdefault("reasons", {})
    if reason:
        reasons[name] = reason
    else:
        reasons.pop(name, None)
    if not reasons:
        del document["reasons"]


def _changed_document(
    manifest: Manifest, pages: list[int], earlier: DocumentEntry | None
) -> DocumentEntry:
    """Makes the entry for new pages. `earlier` is the document that began with the same page."""
    document = DocumentEntry(pages=pages, confidence=_confidence(manifest, pages), file=None)
    if earlier and "fields" in earlier:  # for the values that were typed
        document["fields"] = earlier["fields"]
        if "as_read" in earlier:
            document["as_read"] = earlier["as_read"]
    return document


def _confidence(manifest: Manifest, pages: list[int]) -> float:
    entries = [manifest["pages"][number - 1] for number in pages]
    chances = (
        entry["start_probability"] if entry is entries[0] else 1 - entry["start_probability"]
        for entry in entries
        if entry["doubtful"]
    )
    return round(float(min(chances, default=1)), 4)


def _is_page_entry(entry: Any, number: int) -> bool:
    return (
        entry.get("page") == number
        and _are_texts(reasons := entry.get("reasons"))
        and (entry["role"] != "unreadable" or bool(reasons))
        and isinstance(entry.get("start_probability"), int | float)
        and 0 <= entry["start_probability"] <= 1
        and isinstance(entry.get("barcode", ""), str)
        and all(isinstance(entry.get(key), str | None) for key in TAG_SETTINGS)
        and type(rotation := entry.get("rotation") or 0) is int
        and rotation % 90 == 0
    )


def _has_sound_fields(document: Any) -> bool:
    as_read = document.get("as_read", {"pages": "", "fields": {}})
    if not isinstance(as_read, dict) or "pages" not in as_read:
        return False
    tables = document.get("fields", {}), document.get("reasons", {}), as_read.get("fields")
    return all(
        isinstance(table, dict) and all(isinstance(value, str | None) for value in table.values())
        for table in tables
    )


def _are_source_entries(entries: Any) -> bool:
    return (
        isinstance(entries, list)
        and bool(entries)
        and all(isinstance(entry, dict) for entry in entries)
        and all(_are_texts([entry.get("name"), entry.get("path") or ""]) for entry in entries)
    )


def _are_delivered_entries(entries: Any) -> bool:
    with suppress(KeyError, TypeError):
        return all(
            _are_texts([entry["file"]["name"]])
            and {type(n) for n in (entry["number"], *entry["pages"])} == {int}
            for entry in entries
        )
    return False


def _are_texts(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)
