"""Writes a stream that is one document as one file, without a manifest."""

from collections.abc import Mapping
from pathlib import Path

from pss_fast.files.outputs import Inputs, one_file
from pss_fast.manifest import Manifest
from pss_fast.pages import Stream
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.output.destination import Destination
from pss_fast.splitting.output.documents import DocumentWriter
from pss_fast.splitting.output.layout import Layout

_TIFF_SUFFIXES = ".tif", ".tiff"


def write_single_file(
    stream: Stream,
    manifest: Manifest,
    workers: Workers,
    path: Path,
    *,
    searchable: bool,
    language: str,
    metadata: Mapping[str, str] | None,
    force: bool,
) -> None:
    """Writes a PDF or a TIFF, by the path's ending, and notes what is lost in the manifest."""
    layout = Layout(
        format="tiff" if path.suffix.lower() in _TIFF_SUFFIXES else "pdf",
        searchable=searchable,
        language=language,
        metadata=metadata,
    )
    destination = Destination(path.parent, stream.stem, layout)
    destination.check_format(stream)
    layout.check_installed()
    with one_file(path, Inputs(stream.inputs), force, (".pdf", *_TIFF_SUFFIXES)) as file:
        staged = Path(file.name)  # which `one_file` syncs
        with DocumentWriter(stream, destination, workers, lambda _: staged, durable=False) as files:
            files.finish(manifest)
