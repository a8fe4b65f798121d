"""Writes a stream's files again, from a manifest that someone has corrected."""

import dataclasses
import os
from collections.abc import Mapping
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pss_fast.errors import InputError, OptionError, naming
from pss_fast.files.staging import Staging
from pss_fast.manifest import Manifest, read_manifest, set_indexing, update_after_correction
from pss_fast.pages import Stream
from pss_fast.pages.joining import NamedFile, join_files
from pss_fast.pages.parallel import open_in_worker
from pss_fast.pages.stream import PathLike
from pss_fast.reading.recogniser import Recogniser
from pss_fast.runtime.network import Device
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.indexing.indexer import Indexer
from pss_fast.splitting.indexing.options import DateOrder, Indexing, as_mapping
from pss_fast.splitting.indexing.results import index_manifest
from pss_fast.splitting.indexing.tags import Templates, load_tagger, tag_manifest
from pss_fast.splitting.model import DEFAULT_MODEL, SplittingModel
from pss_fast.splitting.output.destination import Destination
from pss_fast.splitting.output.kept_copy import update_kept_copy
from pss_fast.splitting.output.layout import Layout
from pss_fast.splitting.output.publish import write_split


def export_manifest(
    manifest: PathLike,
    folder: PathLike | None = None,
    *,
    source: PathLike | None = None,
    password: str | None = None,
    force: bool = False,
    workers: int | Workers | None = 0,
    device: Device = "auto",
    templates: Templates | None = None,
    classes: Templates | None = None,
    fields: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    upright: bool | None = None,
    **layout: Any,
) -> Manifest:
    """Writes a manifest's documents, over the earlier split beside it or into `folder`.

    `layout` takes the settings of a `Layout`; they, `date_order` and `upright` are by default as
    it was split. `fields` are added to its own. With `templates` or `classes`, the documents are
    tagged again.
    """
    path = Path(manifest)
    Staging(path.parent, path.stem).recover()  # a killed export has the manifest in there
    content = read_manifest(path)
    if content.get("held"):
        raise InputError(f"{path} is held by a watch folder, which delivers it after its review")
    return export_content(
        path,
        content,
        folder,
        source=source,
        password=password,
        force=force,
        workers=workers,
        device=device,
        templates=templates,
        classes=classes,
        fields=fields,
        date_order=date_order,
        upright=upright,
        **layout,
    )


def export_content(
    path: Path,
    content: Manifest,
    folder: PathLike | None = None,
    *,
    source: PathLike | None,
    password: str | None,
    workers: int | Workers | None,
    force: bool = False,
    device: Device = "auto",
    templates: Templates | None = None,
    classes: Templates | None = None,
    fields: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    upright: bool | None = None,
    **layout: Any,
) -> Manifest:
    """Exports `content` in place of the manifest at `path`, which stays as it is after an error."""
    content.pop("delivered", None)  # An export writes every document.
    if content.pop("kept", None) and not folder:
        raise InputError(
            f"{path} is the copy that a watch folder keeps; export it to another folder"
        )
    settings = content.get("settings", {})
    indexing = _indexing(path, settings, fields, date_order, upright)
    stem, stored = _stored_output(path, content)
    if layout.get("format") == "tiff":  # What only a PDF can have is not inherited.
        stored = replace(stored, metadata=None, searchable=False, bookmarked=False)
    if "metadata" in layout:
        given = as_mapping(layout["metadata"], "metadata", "KEY=VALUE")
        layout["metadata"] = {**(stored.metadata or {}), **given}
    typed = (name for document in content["documents"] for name in document.get("fields", ()))
    names = tuple(dict.fromkeys([*indexing.field_names, *typed]))
    target = Destination(
        Path(folder or path.parent), stem, replace(stored, **layout), force, fields=names
    )
    read, ocr = settings.get("read") is not False, bool(settings.get("ocr"))
    tagger, indexer = load_tagger(templates, classes, device, read=read, ocr=ocr), None
    if indexing.is_wanted:
        encoder = SplittingModel(DEFAULT_MODEL, device).encoder
        indexer = Indexer(indexing, Recogniser(device=encoder.network.device), encoder)
    with (
        nullcontext(workers) if isinstance(workers, Workers) else closing(Workers(workers)) as pool
    ):
        stream = open_source(path, content, source, password, pool)
        update_after_correction(content)
        Staging(target.folder, stem).recover()
        target = replace(target, corrects=_may_correct(target, path, content))
        if tagger:
            tag_manifest(tagger, stream, content, pool)
        if indexer:
            index_manifest(indexer, stream, content, pool)
        elif settings.get("upright"):
            set_indexing(content, vars(indexing))
        written = write_split(stream, content, target, pool)
    update_kept_copy(stream, written)
    return written


def open_source(
    path: Path, manifest: Manifest, given: PathLike | None, password: str | None, workers: Workers
) -> Stream:
    """Opens the scan that the manifest was made from, and refuses one that has changed."""
    if "sources" in manifest:
        return _open_sources(path, manifest, given, password, workers)
    beside = (manifest.get("source_path") or manifest["source"], Path(manifest["source"]).name)
    places = [Path(given)] if given else list(dict.fromkeys(path.parent / way for way in beside))
    with naming(source := _find(path, places, is_given=bool(given)).resolve()):
        stream = open_in_worker(workers, source, password)
    check_source(path, manifest, stream)
    return stream


def _open_sources(
    path: Path, manifest: Manifest, given: PathLike | None, password: str | None, workers: Workers
) -> Stream:
    """Opens the files of a joined stream. `given` is their folder, or one of them."""
    folder = Path(given) if given else None
    if folder and os.path.isfile(folder):  # noqa: PTH113 - Path.is_file raises on some names
        folder = folder.parent
    files = []
    for entry in manifest["sources"]:
        name = entry["name"]
        ways = [name, Path(name).name] if folder else [entry.get("path") or name, name]
        places = [(folder or path.parent) / way for way in ways]
        files.append(NamedFile(name, _find(path, places, is_given=bool(given)).absolute()))
    with naming(path):
        stream = join_files(workers, files, password)
    if manifest.get("source_path") and manifest["source"] != Path(files[0].name).name:
        stream.path = files[0].data.parent  # The first input was a folder.
    check_source(path, manifest, stream)
    return stream


def _find(path: Path, places: list[Path], *, is_given: bool) -> Path:
    """Returns the first of the places at which a source of the manifest exists."""
    if (source := next(filter(os.path.exists, places), None)) is None:
        message = f"{path}: its source {os.path.normpath(places[0])} is missing"
        raise InputError(message, hint=None if is_given else "source")
    return source


def check_source(path: Path, manifest: Manifest, stream: Stream) -> None:
    """Refuses a stream that is not the one that the manifest was made from."""
    for entry, member in zip(manifest.get("sources", ()), stream.members, strict=False):
        if entry.get("fingerprint") != member.fingerprint:
            raise InputError(f"{path}: the source {member.name} has changed since it was split")
    if not (expected := manifest.get("fingerprint")):
        raise InputError(f"{path} has no fingerprint to show that {stream.path} is its source")
    if stream.fingerprint() != expected or len(stream.pages) != manifest["page_count"]:
        raise InputError(f"{path}: the source {stream.path} has changed since it was split")


def _indexing(
    path: Path,
    stored: Mapping[str, Any],
    fields: Mapping[str, str] | None,
    date_order: DateOrder | None,
    upright: bool | None,
) -> Indexing:
    """Returns the manifest's settings for indexing, with those that are given on top."""
    try:
        own = Indexing(**{key: stored[key] for key in vars(Indexing()) if key in stored})
    except OptionError as error:
        raise InputError(f"{path}: {error}") from error
    return Indexing(
        fields={**(own.fields or {}), **(Indexing(fields=fields).fields or {})},
        date_order=date_order or own.date_order,
        upright=own.upright if upright is None else upright,
    )


def _stored_output(path: Path, manifest: Manifest) -> tuple[str, Layout]:
    try:
        stored = dict(manifest.get("output", {}))
        stem = stored.pop("name", path.stem)
        if isinstance(stem, str) and stored.keys() <= {
            field.name for field in dataclasses.fields(Layout)
        }:
            return stem, Layout(**stored)
    except OptionError as error:
        raise InputError(f"{path}: {error}") from error
    except (TypeError, ValueError):
        pass
    raise InputError(f'{path}: "output" is not as split wrote it')


def _may_correct(target: Destination, path: Path, manifest: Manifest) -> bool:
    """Whether the manifest in the target folder is this one, or holds nothing that it lacks."""
    with suppress(OSError):
        if path.samefile(target.folder / target.manifest_name):
            return True
    earlier = target.earlier_manifest
    if not isinstance(earlier, dict) or earlier.get("fingerprint") != manifest["fingerprint"]:
        return False
    with suppress(KeyError, TypeError):
        if [d["pages"] for d in earlier["documents"]] == [
            d["pages"] for d in manifest["documents"]
        ]:
            return True
    return target.force or not target.holds_labels()
