"""Tags documents with their template and their class. Here alone, splitting uses grouping."""

from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias, Union

from pss_fast.manifest import TAG_SETTINGS, Manifest, front_page, front_pages, set_tags
from pss_fast.pages import Stream
from pss_fast.pages.stream import PathLike
from pss_fast.runtime.model_cache import ModelCache
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.segmentation import Segmentation

if TYPE_CHECKING:
    from pss_fast.grouping.index import TemplateIndex
    from pss_fast.grouping.tagging import Tagger

Templates: TypeAlias = Union[PathLike, "TemplateIndex"]


def load_tagger(
    templates: Templates | None,
    classes: Templates | None,
    device: str,
    *,
    read: bool,
    ocr: bool,
    models: ModelCache | None = None,
) -> "Tagger | None":
    """Loads the indexes and the grouping model. Returns None if there is no index."""
    if templates is None and classes is None:
        return None
    from pss_fast.grouping.tagging import Tagger  # only now, since grouping is slow to import

    return Tagger(templates, classes, device, read=read, ocr=ocr, models=models)


def tag_result(tagger: "Tagger", result: Segmentation) -> Segmentation:
    """Returns the result with the tags of each document's first page that is not blank."""
    roles = [page.role for page in result.pages]
    fronts = [front_page(document.pages, roles) for document in result.documents]
    tags, documents = tagger.tags(result.stream, fronts, result.workers), []
    for document, front in zip(result.documents, fronts, strict=True):
        if tag := tags[front].get("template"):
            document = replace(document, template=tag.name, template_confidence=tag.confidence)
        if tag := tags[front].get("class"):
            document = replace(document, class_name=tag.name, class_confidence=tag.confidence)
        reasons = {key: tag.reason for key, tag in tags[front].items() if tag.reason}
        documents.append(replace(document, reasons=document.reasons | reasons))
    return replace(result, documents=documents)


def tag_manifest(tagger: "Tagger", stream: Stream, manifest: Manifest, workers: Workers) -> None:
    """Tags a manifest's documents again, since a correction may have changed their first pages."""
    fronts = front_pages(manifest)
    tags = tagger.tags(stream, fronts, workers)
    for key, setting in TAG_SETTINGS.items():
        if index := tagger.fingerprints.get(setting):
            set_tags(manifest, key, [tags[front][key] for front in fronts], index)
