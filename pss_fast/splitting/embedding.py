"""Page vectors, for other uses than splitting."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pss_fast.manifest import Role
from pss_fast.pages import Stream
from pss_fast.splitting.model import Floats
from pss_fast.splitting.record import PageRecord

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Embedding:
    """A vector for each page of one stream."""

    source: str
    model: str
    device: str
    vectors: Floats = field(repr=False)  # a row for each page; zeros for an unreadable one
    roles: list[Role] = field(repr=False)
    errors: dict[int, str]  # why each unreadable page is so, by its number from 1
    stream: Stream = field(repr=False)

    def summary(self) -> dict[str, Any]:
        """Returns everything but the vectors, in the shape of a manifest."""
        names = self.stream.image_names()
        return {
            "format": FORMAT,
            "source": self.source,
            "page_count": len(self.roles),
            "dimensions": self.vectors.shape[1],
            "model": self.model,
            "device": self.device,
            "pages": [
                {"page": n, "role": role, "reasons": [self.errors[n]] if n in self.errors else []}
                | ({"image": image} if image else {})
                for n, (role, image) in enumerate(zip(self.roles, names, strict=True), 1)
            ],
            "warnings": list(self.stream.warnings),
        }

    def write(self, file: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes a NumPy .npy file, which appears whole or not at all."""
        from pss_fast.files.outputs import Inputs, one_file

        with one_file(Path(file), Inputs(self.stream.files), force) as target:
            np.save(target, self.vectors)


def collect(pages: Iterable[PageRecord], stream: Stream, model: str, device: str) -> Embedding:
    """Gathers the vectors of a stream's records."""
    vectors, roles, errors = None, [], {}
    for index, page in enumerate(pages):
        if vectors is None:
            vectors = np.empty((len(stream.pages), len(page.vector)), np.float32)
        vectors[index] = page.vector
        roles.append(page.role)
        if page.error is not None:
            errors[index + 1] = page.error
    stream.check_unchanged()
    assert vectors is not None  # no stream is empty
    return Embedding(stream.name, model, device, vectors, roles, errors, stream)
