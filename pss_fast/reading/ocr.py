"""Reads text lines and words from a page's pixels with RapidOCR (the extra `ocr`)."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pss_fast.errors import OptionError, needs_extra
from pss_fast.pages.page import Pixels, Size, TextLine, Word
from pss_fast.runtime.forks import PerProcess
from pss_fast.runtime.sessions import load_runtime
from pss_fast.runtime.worker_process import Shared

# About 130 dpi down the page. Reading time grows with a line's width, so the page is narrowed.
OCR_SIZE = Size(960, 1408)
# Lengths of pieces of text, in their own heights. The budget is about 1,500 characters.
_LEAST_LENGTH, _GREATEST_LENGTH, _LENGTH_BUDGET = 0.5, 100, 500
_LEAST_SCORE = 0.5


class OcrEngine(Shared):
    """Reads a page's lines. Each call uses one core, and several threads may call at once."""

    def __init__(self) -> None:
        # By default lines are sought at 736 pixels, where print of 7 points is lost.
        self._engine = PerProcess(partial(_load, {"Det.limit_side_len": max(OCR_SIZE)}))

    def read(self, picture: Pixels) -> tuple[TextLine, ...]:
        """Returns the lines. Pieces at one height make one line, as in a PDF's text layer."""
        result = self._engine.get()(picture)
        if not getattr(result, "txts", None):
            return ()
        corners = np.asarray(result.boxes)
        middles, lefts = corners[..., 1].mean(axis=1), corners[..., 0].min(axis=1)
        heights = np.abs(corners[:, 3, 1] - corners[:, 0, 1])
        rows: list[list[int]] = []
        for piece in np.argsort(middles).tolist():
            first = rows[-1][0] if rows else piece
            if not rows or middles[piece] - middles[first] > min(heights[[piece, first]]) / 2:
                rows.append([])
            rows[-1].append(piece)
        lines = (
            TextLine(
                float(middles[row[0]] + heights[row[0]] / 4) / len(picture),
                " ".join(" ".join(result.txts[i] for i in sorted(row, key=lefts.item)).split()),
            )
            for row in rows
        )
        return tuple(line for line in lines if line.text)


class WordReader(Shared):
    """Reads a level page's words with their boxes. Several threads may call it at once."""

    def __init__(self) -> None:
        self._finder = PerProcess(partial(_load, {"Global.use_rec": False}))
        # By default, a short word is padded to the width of a long one.
        self._reader = PerProcess(
            partial(_load, {"Global.use_det": False, "Rec.rec_img_shape": [3, 48, 96]})
        )

    def read(self, picture: Pixels) -> tuple[Word, ...]:
        """Returns the words from the top, within the budget. They share their piece's box."""
        found = getattr(self._finder.get()(picture), "boxes", None)
        if found is None:
            return ()
        corners = np.asarray(found, int).clip(0)
        boxes = np.concatenate([corners.min(axis=1), corners.max(axis=1) + 1], axis=1).tolist()
        (height, width), words, spent = picture.shape, [], 0.0
        for left, top, right, bottom in boxes:
            length = (right - left) / (bottom - top)
            if not _LEAST_LENGTH < length < _GREATEST_LENGTH:
                continue
            if (spent := spent + max(length, 2)) > _LENGTH_BUDGET:
                break
            text, score = self.read_line(picture[top:bottom, left:right])
            if score < _LEAST_SCORE:
                continue
            for word in re.finditer(r"\S+", text):
                start, end = (
                    (left + (right - left) * at / len(text)) / width for at in word.span()
                )
                words.append(Word(word[0], start, top / height, end, bottom / height))
        return tuple(words)

    def read_line(self, picture: Pixels) -> tuple[str, float]:
        """Returns the text of a picture that holds one line, and a score from 0 to 1."""
        result = self._reader.get()(picture)
        return (
            (result.txts[0], result.scores[0])
            if any(getattr(result, "txts", None) or ())
            else ("", 0)
        )


def _load(settings: dict[str, Any]) -> Any:
    load_runtime()  # before RapidOCR imports it, so that telemetry stays off
    with needs_extra("ocr"):
        import rapidocr
    settings = settings | {
        "Global.log_level": "critical",
        "Global.use_cls": False,  # the caller sets the page upright
        "Det.limit_type": "max",
        "Rec.rec_batch_num": 1,  # a batch is padded to its widest line
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        "EngineConfig.onnxruntime.inter_op_num_threads": 1,
    }
    # Without a path, RapidOCR would go to the network for a model that it misses.
    for step in ("Det", "Rec"):
        pattern = f"models/*_{step.lower()}_*.onnx"
        found = sorted(Path(rapidocr.__file__).parent.glob(pattern))
        if not found:
            raise OptionError("RapidOCR's models are missing; install the extra `ocr` again")
        settings[f"{step}.model_path"] = str(found[-1])
    return rapidocr.RapidOCR(params=settings)
