"""Names a stream's documents, adds the CSV index and the manifest, and publishes them together."""

import shutil
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

from pss_fast.errors import NameTaken
from pss_fast.files.atomic import durable_file
from pss_fast.files.json_csv import json_bytes
from pss_fast.files.names import name_key
from pss_fast.files.staging import Staging
from pss_fast.manifest import (
    Manifest,
    Numbered,
    add_warnings,
    documents_to_write,
    set_document_files,
    set_output,
    with_source_path,
)
from pss_fast.pages import Stream
from pss_fast.runtime.workers import Progress, Workers
from pss_fast.splitting.output.csv_index import csv_index
from pss_fast.splitting.output.destination import Destination
from pss_fast.splitting.output.documents import DocumentWriter

_TRIES_FOR_NAMES = 5
_COPY_BYTES = 1 << 20


def write_split(
    stream: Stream,
    manifest: Manifest,
    destination: Destination,
    workers: Workers,
    progress: Progress | None = None,
) -> Manifest:
    """Writes and publishes the files of a finished split, and returns the manifest as stored."""
    workers.start(len(manifest["documents"]))
    staging = Staging(destination.folder, destination.stem)
    staging.recover()
    destination.check_writable(stream)
    with staging.held():
        with DocumentWriter(stream, destination, workers, staging.file) as writer:
            writer.finish(manifest, progress)
        return publish(stream, manifest, destination, staging)


def publish(
    stream: Stream, manifest: Manifest, destination: Destination, staging: Staging
) -> Manifest:
    """Moves the staged documents into place. After an error, the output folder is as it was."""
    for tries_left in reversed(range(_TRIES_FOR_NAMES)):
        try:
            stored = seal(stream, manifest, destination, staging)
            staging.publish_or_undo()
            break
        except NameTaken:  # Another process was quicker with a name. The next try takes others.
            if not tries_left:
                raise
    return stored


def seal(
    stream: Stream, manifest: Manifest, destination: Destination, staging: Staging
) -> Manifest:
    """Adds the last files to the staged documents, and fixes their names. Returns the manifest."""
    names = _name_files(stream, manifest, destination)
    replaced = destination.files_to_replace(names, stream.inputs)
    left = (
        f"{name} is not the earlier split's file, and stays" for name in destination.foreign_files
    )
    add_warnings(manifest, left)
    manifest = with_source_path(manifest, stream, destination.folder, destination.source_at)

    def write(position: int, content: bytes) -> None:
        with durable_file(staging.file(position)) as file:
            file.write(content)

    _add_index_and_manifest(manifest, destination, names, staging.file, write)
    staging.seal([*names, destination.manifest_name], replaced)
    return manifest


def write_zip(
    stream: Stream, manifest: Manifest, destination: Destination, workers: Workers
) -> Path:
    """Writes the same files as one ZIP in a scratch folder, and returns its path.

    Nothing is synced, and nothing compressed, since scans are so already.
    """

    def part(position: int) -> Path:
        return destination.folder / f"{position}.part"

    destination.folder.mkdir()
    with DocumentWriter(stream, destination, workers, part, durable=False) as writer:
        writer.finish(manifest)
    names = _name_files(stream, manifest, destination)
    manifest = with_source_path(manifest, None, destination.folder)
    _add_index_and_manifest(
        manifest, destination, names, part, lambda position, data: part(position).write_bytes(data)
    )
    with zipfile.ZipFile(path := destination.folder / "archive.zip", "w") as archive:
        for position, name in enumerate([*names, destination.manifest_name]):
            entry = zipfile.ZipInfo.from_file(part(position), name)
            with part(position).open("rb") as file, archive.open(entry, "w") as member:
                shutil.copyfileobj(file, member, _COPY_BYTES)
            part(position).unlink()
    return path


def _name_files(stream: Stream, manifest: Manifest, destination: Destination) -> list[str]:
    """Gives the documents their file names, and returns all names but the manifest's."""
    names = name_documents(stream, manifest, destination, documents_to_write(manifest))
    return [*names, f"{destination.stem}.csv"] if destination.layout.index else names


def name_documents(
    stream: Stream, manifest: Manifest, destination: Destination, documents: Numbered
) -> list[str]:
    """Gives these documents file names that differ from those delivered earlier."""
    delivered = {tuple(d["pages"]): d["file"]["name"] for d in manifest.get("delivered", ())}
    for document in manifest["documents"]:
        document["file"] = delivered.get(tuple(document["pages"]))
    used, layout = set(map(name_key, delivered.values())), destination.layout
    titles = destination.titles(stream, documents)
    names = layout.file_names(
        destination.stem,
        titles,
        lambda name: name_key(name) in used or destination.belongs_to_another_stream(name),
    )
    set_document_files(documents.values(), names, titles if layout.bookmarked else None)
    return names


def _add_index_and_manifest(
    manifest: Manifest,
    destination: Destination,
    names: Sequence[str],
    path_of: Callable[[int], Path],
    write: Callable[[int, bytes], object],
) -> None:
    if destination.layout.index:
        write(len(names) - 1, csv_index(manifest, destination.layout))
    files = [destination.entry(name, path_of(position)) for position, name in enumerate(names)]
    set_output(manifest, destination.settings, files)
    write(len(names), json_bytes(manifest))
