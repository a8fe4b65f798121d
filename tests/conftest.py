import os
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings

import pss_fast
from pss_fast.example import example_stream
from pss_fast.pages import Size
from samples import COMMAND, read, write_labels

# The tests run on all cores already, and torch's idle threads would spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# So that two splits of one scan give the same manifest.
os.environ.setdefault("SOURCE_DATE_EPOCH", str(int(time.time())))
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The public data sets, which are not part of the project."""
    if not os.environ.get("PSS_FAST_DATA"):
        pytest.skip("PSS_FAST_DATA is not set")
    return Path(os.environ["PSS_FAST_DATA"])


@pytest.fixture(scope="session")
def splitter():
    return pss_fast.Splitter()


@pytest.fixture(scope="session")
def example():
    """The README's example: the bytes of a scan, and its true documents."""
    return example_stream()


@pytest.fixture(scope="session")
def arrays(example):
    return [page.thumbnail for page in read(example[0], size=Size(850, 1100))]


@pytest.fixture
def scan(example, tmp_path):
    path = tmp_path / "scan.pdf"
    path.write_bytes(example[0])
    return path


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def cut(splitter, out):
    """Writes the given documents, whatever the model thinks. Returns their files."""

    def write(source, documents, password=None, **options):
        result = splitter.split(source, password=password)
        result = replace(result, documents=[pss_fast.Document(list(d), 1.0) for d in documents])
        write.manifest = result.write(out, **options)
        return [out / document["file"] for document in write.manifest["documents"]]

    return write


@pytest.fixture
def labelled_scan(scan, example):
    write_labels(scan.with_suffix(".json"), example[1])
    return scan


@pytest.fixture
def run(tmp_path):
    """The command as users run it, in a process of its own."""

    def run(*arguments, **options):
        command = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr
        return done

    return run
