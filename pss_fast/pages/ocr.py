"""Text lines from a page's pixels, through RapidOCR (the extra `ocr`)."""

from pathlib import Path

import numpy as np

from pss_fast.errors import OptionError, needs_extra
from pss_fast.pages.page import Pixels, Size, TextLine
from pss_fast.runtime.sessions import load_runtime

# About 130 dpi down the page. Reading time grows with a line's width, so the page is narrowed.
OCR_SIZE = Size(960, 1408)


class OcrEngine:
    """Each call runs on its own thread alone, and several threads may call at once."""

    def __init__(self) -> None:
        load_runtime()  # before RapidOCR imports it, so that telemetry stays off
        with needs_extra("ocr"):
            import rapidocr
        settings = {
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
        self._engine = rapidocr.RapidOCR(params=settings)

    def read(self, picture: Pixels) -> tuple[TextLine, ...]:
        """Pieces at one height make one line, as in a PDF's text layer."""
        result = self._engine(picture)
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
