"""The piles of strips that `unshred` is measured on. Each is a folder, shuffled and renamed."""

import json
import shutil
from pathlib import Path

import numpy as np
from labelled import data_folder
from PIL import Image

import pss_fast

UNSEEN_TEXT = "luxun_zhaohuaxishi.txt"  # neither the model nor the method layout was tuned on it


def truth_of(folder: Path) -> list[list[str]]:
    return [page["strips"] for page in json.loads((folder / "truth.json").read_text())["pages"]]


def real(keep: Path, name: str, upside_down: float = 0, missing: float = 0) -> Path:
    if (folder := keep / f"{name}-{upside_down}-{missing}").exists():
        return folder
    folder.mkdir()
    random, truth = np.random.default_rng(0), {}
    files = sorted((data_folder() / "shreds" / name).glob("*/*"))
    for file, number in zip(files, random.permutation(len(files)), strict=True):
        is_turned, is_missing = random.random(2) < (upside_down, missing)
        target = folder / f"{number:04}{'.png' if is_turned else file.suffix}"
        if is_missing:
            continue
        if is_turned:
            Image.open(file).rotate(180).save(target)
        else:
            shutil.copyfile(file, target)
        truth.setdefault(file.parent.name, []).append(target.name)
    pages = [{"strips": strips} for strips in truth.values()]
    (folder / "truth.json").write_text(json.dumps({"pages": pages}))
    return folder


def chinese_lines(name: str = UNSEEN_TEXT) -> list[str]:
    return (data_folder() / "shreds/chinese_text" / name).read_text("utf-8").splitlines()


def simulated(keep: Path, name: str, paragraphs: list[str], **options) -> Path:
    if not (folder := keep / name).exists():
        (text := keep / f"{name}.txt").write_text("\n".join(paragraphs), "utf-8")
        pss_fast.shred(text, **options).write(folder)
    return folder


def random_words(first: str, last: str) -> list[str]:
    random, letters = np.random.default_rng(0), [chr(c) for c in range(ord(first), ord(last) + 1)]
    lengths = (random.integers(2, 8, random.integers(10, 120)) for _ in range(200))
    return [" ".join("".join(random.choice(letters, n)) for n in words) for words in lengths]
