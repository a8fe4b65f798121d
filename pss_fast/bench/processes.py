"""Measures the time and the memory of a whole process."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from pss_fast.errors import InputError

# A child inherits its parent's peak memory, so the command is started from a small process.
_LAUNCHER = """
import json, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True, errors="replace")
seconds, peak = time.perf_counter() - start, 0
if sys.platform != "win32":
    import resource
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
print(json.dumps([done.returncode, done.stderr, seconds, megabytes, done.stdout[-1000:]]))
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float  # the peak of its largest process; 0 on Windows
    output: str  # its end


def run_python(*arguments: str, password: str | None = None) -> Run:
    # -P: a checkout in the working folder is not the installed package.
    command = [sys.executable, "-P", "-c", _LAUNCHER, sys.executable, "-P", *arguments]
    variables = os.environ | ({"PSS_FAST_PASSWORD": password} if password else {})
    status, complaint, *figures = json.loads(subprocess.check_output(command, env=variables))
    if status not in (0, 1) or "Traceback" in complaint:  # 1 is an unreadable page
        last_line = complaint.strip().rpartition("\n")[2].removeprefix("pss-fast: ")
        raise InputError(last_line or f"a measured process ended with status {status}")
    return Run(*figures)


def run_split(scan: Path, scratch: Path, *options: str, password: str | None = None) -> Run:
    with tempfile.TemporaryDirectory(dir=scratch) as out:
        command = "-m", "pss_fast", "split", str(scan.absolute()), "-o", out, *options
        return run_python(*command, password=password)
