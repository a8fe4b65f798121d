"""What the command prints, and what the library leaves to it."""

import argparse
import ast
import io
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

import pss_fast
from pss_fast.cli.console import exit_code_of, print_json, progress_bar, say
from pss_fast.cli.hints import _HINTS, with_hint
from pss_fast.errors import Hint, InputError, OutputError

PACKAGE = Path(pss_fast.__file__).parent
# After a space, or at the start before more words. A bare flag is an argument for a program.
FLAG = re.compile(r"\s--[a-z]|^--[a-z-]+ ")
# Texts that are no messages of ours: Docker's flag, and the command that a model's card records.
ALLOWED = "--gpus all", "python -m pss_fast.", "--pdf-renderer"  # for other programs


def texts_with_flags(source):
    """Every text but docstrings, since a message may be built far from where it is raised."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = [node.value for node in nodes if isinstance(node, ast.Expr)]
    return [
        node.value
        for node in nodes
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if FLAG.search(node.value) and node not in docstrings
        if not any(allowed in node.value for allowed in ALLOWED)
    ]


def test_flags_are_found_in_messages_and_not_in_docstrings():
    source = '"""For --a."""\nraise E(f"{x}; use --b")\nlog.info("--c is on")\nrun(["--d"])'
    assert sorted(texts_with_flags(source)) == ["--c is on", "; use --b"]


def test_the_library_names_no_flag():
    found = {}
    for path in PACKAGE.rglob("*.py"):
        folder, source = path.relative_to(PACKAGE).parts[0], path.read_text("utf-8")
        is_command = folder == "cli" or (folder == "training" and "add_argument" in source)
        if not is_command and (texts := texts_with_flags(source)):
            found[path.relative_to(PACKAGE).as_posix()] = texts
    assert found == {}


def test_a_hint_is_given_only_where_it_can_be_followed():
    assert set(_HINTS) == set(get_args(Hint))
    error = OutputError("a.pdf exists", hint="force-replace")
    assert with_hint(error, argparse.Namespace(force=False)).endswith("use --force to replace it")
    assert with_hint(error, argparse.Namespace()) == "a.pdf exists"


def test_the_exit_code_is_that_of_the_errors():
    class Worse(InputError):
        exit_code = 3

    assert (exit_code_of([InputError()]), exit_code_of([InputError(), Worse()])) == (2, 3)


def test_a_line_does_not_run_into_the_progress_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(sys, "stdout", terminal)
    with progress_bar("Splitting", 10):
        say("a warning")
        print_json({"a": 1})
    *lines, last = terminal.getvalue().split("\n")
    assert [line.rpartition("\r")[2] for line in lines] == ["a warning", '{"a": 1}']
    assert "Splitting" in last


@pytest.mark.parametrize("argument", ["--help", "--version"])
def test_help_loads_no_heavy_library(argument):
    command = [sys.executable, "-X", "importtime", "-m", "pss_fast", argument]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "argparse" in imports and not re.search("numpy|pikepdf|onnxruntime|PIL", imports)
