import json
import re
from pathlib import Path

import pytest

from pss_fast.cli import _parse

ROOT = Path(__file__).parents[1]


def found(pattern, name):
    return re.findall(pattern, (ROOT / "deploy" / name).read_text(), re.MULTILINE)


@pytest.mark.parametrize(
    ("name", "pattern", "words_of"),
    [
        ("Dockerfile", r"^CMD (.+)", json.loads),
        ("pss-fast-watch.service", r"^ExecStart=\S+ (.+)", str.split),
        ("paperless.override.yml", r"command: (.+)", str.split),
    ],
)
def test_the_parser_accepts_each_recipes_command(name, pattern, words_of):
    (line,) = found(pattern, name)
    assert _parse(words_of(line)).command == "watch"


def test_docker_is_sent_all_that_the_image_copies():
    copied = {name for line in found(r"^COPY (\w.*) \S+$", "Dockerfile") for name in line.split()}
    assert copied == set(found(r"^!(.+)", "Dockerfile.dockerignore"))
    assert all((ROOT / name).exists() for name in copied)
