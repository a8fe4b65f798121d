"""Tags documents with the name of their template. Here alone, splitting uses grouping."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias, Union

from pss_fast.manifest import Manifest, front_page, front_pages, set_tags
from pss_fast.pages import Stream
from pss_fast.pages.stream import PathLike
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.segmentation import Document, PageResult

if TYPE_CHECKING:
    from pss_fast.grouping.index import TemplateIndex
    from pss_fast.grouping.tagging import Tagger

Templates: TypeAlias = Union[PathLike, "TemplateIndex"]


def load_tagger(templates: Templates, device: str, *, ocr: bool) -> "Tagger":
    """Loads a template index and the grouping model."""
    from pss_fast.grouping.tagging import Tagger  # only now, since grouping is slow to import

    return Tagger(templates, None, device, read=True, ocr=ocr)


def tag_documents(
    tagger: "Tagger",
    stream: Stream,
    documents: Sequence[Document],
    pages: Sequence[PageResult],
    workers: Workers,
) -> list[Document]:
    """Returns the documents with the template of each one's first page that is not blank."""
    roles = [page.role for page in pages]
    fronts = [front_page(document.pages, roles) for document in documents]
    tags = tagger.tags(stream, fronts, workers)
    names = [tags[front]["template"].name for front in fronts]
    return [replace(d, template=name) for d, name in zip(documents, names, strict=True)]


def tag_manifest(tagger: "Tagger", stream: Stream, manifest: Manifest, workers: Workers) -> None:
    """Tags a manifest's documents again, since a correction may have changed their first pages."""
    fronts = front_pages(manifest)
    tags = tagger.tags(stream, fronts, workers)
    names = [tags[front]["template"].name for front in fronts]
    set_tags(manifest, names, tagger.fingerprints["templates"])
