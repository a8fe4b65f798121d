"""The labelled streams that accuracy is measured on."""

import os
import sys
from pathlib import Path

import numpy as np

from pss_fast.metrics import read_labels, start_vector


def data_folder() -> Path:
    if not os.environ.get("PSS_FAST_DATA"):
        sys.exit("set PSS_FAST_DATA to the data folder; see docs/benchmarks/data.md")
    return Path(os.environ["PSS_FAST_DATA"])


def streams(folder: str) -> list[Path]:
    return sorted((data_folder() / "streams" / folder).glob("*.pdf"))


def true_documents(stream: Path) -> list[list[int]]:
    return read_labels(stream.with_suffix(".json"))[stream.stem].documents


def true_starts(stream: Path) -> np.ndarray:
    documents = true_documents(stream)
    return start_vector(documents, documents[-1][-1])


def found_starts(result) -> np.ndarray:
    return start_vector((document.pages for document in result.documents), result.page_count)
