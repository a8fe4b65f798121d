"""Exports a pretrained encoder: `python -m pss_fast.training.grouping.paper_export NAME ...`.

`grouping/paper/encoders.py` runs it on an encoder's first use, with the encoder's name, its weights
and the folder to write. A failure is reported as one line of JSON on standard error.
"""

import json
import signal
import sys
from pathlib import Path

from pss_fast.errors import PssFastError, needs_extra


def main(name: str, weights: str, folder: str) -> int:
    # The caller turns an interrupt into one SIGTERM, so no second signal cuts the clean-up short.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with needs_extra("encoders"):
            from pss_fast.training.grouping.paper_to_onnx import export_encoder
        export_encoder(name, weights, Path(folder))
    except PssFastError as error:
        report = json.dumps({"error": type(error).__name__, "message": str(error)})
        print(f"\n{report}", file=sys.stderr)  # A library may have left its line open.
        return error.exit_code
    return 0


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
