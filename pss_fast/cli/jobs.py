"""Lets `evaluate` and `train` take their job by name: as `--job`, or as the first word."""

import argparse
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from pss_fast.cli.shared_options import given
from pss_fast.errors import OptionError

# Each job is named after its command.
_JOBS = {
    **dict.fromkeys(("split", "splits", "splitting"), "split"),
    **dict.fromkeys(("group", "groups", "grouping"), "group"),
    **dict.fromkeys(("unshred", "shreds", "unshredding"), "unshred"),
    **dict.fromkeys(("regions", "region"), "regions"),
}
_FILES_TO_TRY = 10


def add_job_option(parser: argparse.ArgumentParser, jobs: Collection[str]) -> None:
    parser.add_argument(
        "--job",
        type=lambda word: _JOBS.get(word.lower(), word),
        choices=tuple(jobs),
        help="or put this word before the inputs; default: what the inputs and options are for",
    )


def take_job(options: argparse.Namespace, jobs: Collection[str]) -> None:
    """Moves a first word that names a job from `options.inputs` to `options.job`.

    The word stays an input if it is the only one, or if a file or folder has that name. The
    inputs become paths.
    """
    words = options.inputs
    if len(words) > 1 and words[0].lower() in _JOBS and not os.path.lexists(words[0]):
        word = words.pop(0)
        job = _JOBS[word.lower()]
        if job not in jobs:
            raise OptionError(f"the job must be {' or '.join(jobs)}, not {word}")
        if options.job not in (None, job):
            raise OptionError(f"name one job, not both {word} and --job {options.job}")
        options.job = job
    options.inputs = [Path(word) for word in words]


def check_job_options(options: argparse.Namespace, by_job: Mapping[str, Collection[str]]) -> None:
    """Refuses an option that `by_job` lists for other jobs, and not for the named one."""
    foreign = {name for names in by_job.values() for name in names} - set(by_job[options.job])
    for name, value in given(options, foreign).items():
        if value is not False:  # a switch that is off
            owners = " or ".join(job for job, names in by_job.items() if name in names)
            flag = f"--{name.replace('_', '-')}"
            raise OptionError(f"{flag} is for the job {owners}, not for {options.job}")


def _job_of_input(path: Path) -> str | None:
    """Returns the job that a stored result or a set of LabelMe files belongs to, or None.

    A folder with other JSON files too belongs to no one job.
    """
    from pss_fast.files.json_csv import is_json_with
    from pss_fast.grouping.evaluation import is_stored_grouping
    from pss_fast.pages.inputs import list_json
    from pss_fast.regions.labelme import holds_labelme
    from pss_fast.shreds.evaluation import is_stored_unshredding

    if is_stored_unshredding(path):
        return "unshred"
    if is_stored_grouping(path):
        return "group"
    if is_json_with(path, "documents"):
        return "split"
    files = list_json(path)[:_FILES_TO_TRY] if path.is_dir() else [path]
    return "regions" if files and all(map(holds_labelme, files)) else None


def check_job_inputs(options: argparse.Namespace) -> None:
    """Refuses a first input that belongs to another job than the named one."""
    for path in options.inputs[:1]:
        owner = _job_of_input(path)
        if owner == "regions" and options.job == "group" and path.is_dir():
            return  # Labelled screenshots can be grouped too.
        if owner not in (None, options.job):
            raise OptionError(f"{path} is for the job {owner}, not for {options.job}")
        if options.job == "regions" and path.is_file() and path.suffix.lower() != ".json":
            raise OptionError(f"the job regions takes LabelMe files or their folder, not {path}")
