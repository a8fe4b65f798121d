"""Runs the examples in the README and under docs/, and follows their links.

Each page's blocks run in order, in a folder that holds the README's example scan and docs/site*.

- `sh` and `python` blocks must succeed.
- A `toml` block that begins with `# NAME.toml` is saved under that name.
- `<!-- needs: EXTRA -->` before a block skips it if that extra is not installed.
- `<!-- not run: REASON -->` before a block only has its commands' options checked.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt

from pss_fast.cli import _parse
from samples import write_labels

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
IS_INSTALLED = {
    "ocr": bool(find_spec("rapidocr")),
    "render": bool(find_spec("playwright") and shutil.which("chromium")),
    "searchable": bool(find_spec("ocrmypdf") and shutil.which("tesseract")),
    "train": bool(find_spec("torch")),
}


class Block(NamedTuple):
    language: str
    code: str
    place: str
    needs: str | None
    is_run: bool


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks_of(page):
    blocks, previous = [], ""
    for token in tokens_of(page):
        if token.type == "fence":
            needs = re.fullmatch(r"<!-- needs: (\w+) -->", previous)
            is_run = not re.fullmatch(r"<!-- not run: .+ -->", previous)
            place = f"{name_of(page)}:{token.map[0] + 1}"
            blocks.append(Block(token.info, token.content, place, needs and needs[1], is_run))
        previous = token.content.strip()
    return blocks


def links_of(page):
    inlines = [child for token in tokens_of(page) for child in token.children or []]
    links = [child.attrGet("href") or child.attrGet("src") for child in inlines]
    return [urlsplit(link) for link in links if link and not urlsplit(link).scheme]


def anchors_of(page):
    """Returns the anchors that GitHub gives the page's headings."""
    tokens = tokens_of(page)
    titles = [tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def commands_of(block):
    """Returns the words of each command in a shell block."""
    lines = re.split(r"\n| && | \| ", block.code.replace("\\\n", " "))
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def is_example(block):
    return block.is_run and block.language in ("sh", "python")


def commands_not_run(*program):
    """Returns the arguments of each call of the program in a block that is not run."""
    return [
        pytest.param(words[len(program) :], id=block.place)
        for page in PAGES
        for block in blocks_of(page)
        if not block.is_run
        for words in commands_of(block)
        if tuple(words[: len(program)]) == program
    ]


@pytest.fixture
def clone(example, tmp_path):
    """A folder like a clone in which the README's first command has run."""
    (tmp_path / "example.pdf").write_bytes(example[0])
    write_labels(tmp_path / "example.json", example[1])
    shutil.copytree(ROOT / "docs" / "site", tmp_path / "docs" / "site")
    shutil.copy(ROOT / "docs" / "site.png", tmp_path / "docs")
    return tmp_path


def run_block(block, folder):
    interpreter = {"sh": ["bash", "-eo", "pipefail"], "python": [sys.executable]}[block.language]
    # The shell ignores a failure on the left of `&&`, so each command gets a line of its own.
    code = block.code.replace(" && ", "\n")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(
        [*interpreter, "-c", code],
        cwd=folder,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, f"{block.place}\n{done.stdout}{done.stderr}"
    assert "Traceback" not in done.stderr, block.place


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(map(is_example, blocks_of(page)))], ids=name_of
)
def test_the_examples_run(page, clone):
    missing = set()
    for block in blocks_of(page):
        if block.needs and not IS_INSTALLED[block.needs]:
            missing.add(block.needs)
        elif is_example(block):
            run_block(block, clone)
        elif block.language == "toml" and (name := re.match(r"# (\S+\.toml)\n", block.code)):
            (clone / name[1]).write_text(block.code)
    if missing:
        pytest.skip(f"the other examples passed, but some need the extras {sorted(missing)}")


@pytest.mark.parametrize("arguments", commands_not_run("pss-fast"))
def test_the_parser_accepts_the_commands_that_are_not_run(arguments):
    # Never call `main` here: these commands start servers, download weights or join a cluster.
    assert _parse(arguments).command == arguments[0]


@pytest.mark.skipif(not IS_INSTALLED["train"], reason="needs the extra train")
@pytest.mark.parametrize("arguments", commands_not_run("python", "-m"))
def test_the_training_commands_have_the_options_that_are_shown(arguments):
    module, *words = arguments
    usage = subprocess.check_output([sys.executable, "-m", module, "--help"], text=True)
    assert {word for word in words if word.startswith("-")} <= set(re.findall(r"-[\w-]+", usage))


def test_every_other_block_is_output_or_valid_data():
    parsers = {"json": json.loads, "toml": tomllib.loads}
    for block in (block for page in PAGES for block in blocks_of(page)):
        # A block marked `bash`, say, would silently go untested.
        assert block.language in ("", "sh", "python", *parsers), block.place
        if block.language in parsers:
            assert parsers[block.language](block.code), block.place


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_and_scripts_exist(page):
    for link in links_of(page):
        target = page.parent / link.path if link.path else page
        assert target.exists(), link.geturl()
        if link.fragment:
            assert link.fragment in anchors_of(target), link.geturl()
    for script in re.findall(r"python (benchmarks/\w+\.py)", page.read_text(encoding="utf-8")):
        assert (ROOT / script).exists()


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.path for link in links_of(ROOT / "README.md")}
    assert set(PAGES[1:]) <= linked
