"""Caches OCR results, for pages that are measured again and again."""

import json
from pathlib import Path

import xxhash

from pss_fast.files.atomic import replace_whole
from pss_fast.pages import Pixels, Word
from pss_fast.reading.ocr import WordReader


class CachedOcr(WordReader):
    """Reads words by OCR, unless an earlier run has read the very same picture."""

    def __init__(self, keep: Path) -> None:
        super().__init__()
        self._folder = keep / "words"
        self._folder.mkdir(parents=True, exist_ok=True)

    def read(self, picture: Pixels) -> tuple[Word, ...]:
        path = self._folder / f"{xxhash.xxh3_128_hexdigest(picture.tobytes())}.json"
        if not path.exists():
            words = super().read(picture)
            replace_whole(path, json.dumps(words).encode())
            return words
        return tuple(Word(*word) for word in json.loads(path.read_text()))
