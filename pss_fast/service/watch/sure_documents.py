"""Delivers the documents of a held scan that no doubt touches, ahead of its review."""

from itertools import pairwise

from pss_fast.files.staging import Staging
from pss_fast.manifest import DeliveredEntry, Manifest, Numbered, reading_order
from pss_fast.pages import Stream
from pss_fast.splitting.output.destination import Destination
from pss_fast.splitting.output.documents import DocumentWriter
from pss_fast.splitting.output.publish import name_documents


def sure_documents(manifest: Manifest) -> Numbered:
    """Returns the documents that have no doubt inside them, or at either end."""
    order, documents = reading_order(manifest), manifest["documents"]
    places = {number: place for place, number in enumerate(order)}
    is_doubtful = [bool(manifest["pages"][number - 1].get("doubtful")) for number in order]
    # A doubt about a page that is left out concerns the documents on both sides of it.
    ends = [-1, *(places[document["pages"][-1]] for document in documents)]
    starts = [*(places[document["pages"][0]] for document in documents), len(order)]
    return {
        number: documents[number - 1]
        for number, ((before, _), (_, after)) in enumerate(
            pairwise(zip(ends, starts, strict=True)), 1
        )
        if not any(is_doubtful[before + 1 : after + 1])
    }


def stage_sure_documents(
    stream: Stream,
    manifest: Manifest,
    target: Destination,
    writer: DocumentWriter,
    staging: Staging,
) -> None:
    """Stages and seals their files, if there are any, and lists them in the manifest."""
    if not (sure := sure_documents(manifest)):
        return
    writer.finish(manifest, documents=sure)
    names = name_documents(stream, manifest, target, sure)
    staging.seal(names, target.files_to_replace(names, stream.files))
    manifest["delivered"] = [
        DeliveredEntry(
            number=number, pages=list(document["pages"]), file=target.entry(name, staging.file(at))
        )
        for at, (name, (number, document)) in enumerate(zip(names, sure.items(), strict=True))
    ]
