"""A stream's documents and its manifest as one ZIP file, in a scratch folder."""

import shutil
import zipfile
from pathlib import Path

from pss_fast.export.destination import Destination
from pss_fast.export.index import index_of
from pss_fast.export.manifests import Manifest, manifest_bytes
from pss_fast.export.writer import name_documents, write_files
from pss_fast.pages import Stream
from pss_fast.runtime.workers import Workers

_BLOCK = 1 << 20


def write_archive(
    stream: Stream,
    manifest: Manifest,
    destination: Destination,
    workers: Workers,
) -> Path:
    """Nothing is synced, and nothing compressed, since scans are so already."""
    folder, layout = destination.folder, destination.layout
    names = name_documents(stream, manifest, destination)

    def part(position: int) -> Path:
        return folder / f"{position}.part"

    folder.mkdir()
    write_files(stream, manifest, layout, workers, part, None, durable=False)
    if layout.index:
        part(len(names)).write_bytes(index_of(manifest))
        names.append(f"{destination.stem}.csv")
    manifest["source_path"] = None
    manifest["output"] = destination.settings
    manifest["files"] = [destination.entry(name, part(i)) for i, name in enumerate(names)]
    part(len(names)).write_bytes(manifest_bytes(manifest))
    with zipfile.ZipFile(path := folder / "archive.zip", "w") as archive:
        for position, name in enumerate([*names, destination.manifest_name]):
            entry = zipfile.ZipInfo.from_file(part(position), name)
            with part(position).open("rb") as file, archive.open(entry, "w") as member:
                shutil.copyfileobj(file, member, _BLOCK)
            part(position).unlink()
    return path
