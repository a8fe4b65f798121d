"""`pss-fast doctor`"""

import argparse
import sys
from dataclasses import asdict
from typing import Any

from pss_fast.cli.console import EXIT_DONE, EXIT_PARTLY_FAILED, print_json, say
from pss_fast.cli.shared_options import add_command


def add_to(commands: Any) -> None:
    parser = add_command(commands, "doctor", "check this installation, and name the fix")
    parser.add_argument("--json", action="store_true", help="print the findings on one line")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast import diagnose

    diagnosis = diagnose()
    status = EXIT_PARTLY_FAILED if diagnosis.problems else EXIT_DONE
    if options.json:
        print_json({"format": 1, **asdict(diagnosis)})
        return status
    machine = diagnosis.machine
    facts = {
        "System": f"{machine.system}, Python {machine.python}",
        "Processor": f"{machine.processor}, {machine.cores} cores",
        "Vector instructions": ", ".join(machine.vector_instructions) or "none known",
        "GPU": machine.gpu or "none",
        "Providers": ", ".join(diagnosis.providers) or "none",
        **diagnosis.checks,
        **machine.versions,
    }
    width = max(map(len, facts))
    lines = [f"{name:{width}}  {value}" for name, value in facts.items()]
    for finding in diagnosis.problems:
        lines += ["", f"Problem: {finding.what}", f"Fix: {finding.fix}"]
    for finding in diagnosis.notes:
        lines += ["", f"Note: {finding.what}", f"For that: {finding.fix}"]
    if not diagnosis.problems:
        lines += ["", "No problem found."]
    for line in lines:
        say(line, sys.stdout)
    return status
