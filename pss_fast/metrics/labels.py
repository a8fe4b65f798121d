"""Label files: manifests of which only `documents[].pages` counts."""

import json
from pathlib import Path


def read_documents(path: Path) -> list[list[int]]:
    """The page numbers of each document, counted from 1."""
    return [document["pages"] for document in json.loads(path.read_bytes())["documents"]]
