"""Simulated strips -> a folder of pictures, and the file with their true order."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from pss_fast.files.json_csv import json_bytes
from pss_fast.files.outputs import check_empty
from pss_fast.files.staging import Staging
from pss_fast.runtime.cores import core_count
from pss_fast.shreds.simulate.piles import Shredded
from pss_fast.shreds.strip import Strip

TRUTH = "truth.json"


def prepare_folder(folder: Path) -> None:
    Staging(folder, TRUTH).recover()
    check_empty(folder)


def write_strips(shredded: Shredded, folder: Path) -> None:
    prepare_folder(folder)
    with Staging(folder, TRUTH).held() as staging:
        names = [strip.name for strip in shredded.strips]
        with ThreadPoolExecutor(core_count()) as threads:
            list(threads.map(_save, shredded.strips, map(staging.file, range(len(names)))))
        staging.file(len(names)).write_bytes(json_bytes(shredded.as_json()))
        staging.seal([*names, TRUTH], [])
        staging.publish_or_undo()


def _save(strip: Strip, path: Path) -> None:
    Image.fromarray(strip.pixels()).save(path, "PNG", compress_level=1, dpi=(strip.dpi,) * 2)
