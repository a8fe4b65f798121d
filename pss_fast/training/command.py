"""What the commands that train from a recipe share."""

import argparse
import logging
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pss_fast.errors import OptionError, PssFastError, cause, needs_extra
from pss_fast.runtime.model_folder import check_replaceable


def recipe_parser(module: str, description: str, bundled: Path) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"python -m {module}", description=description)
    add = parser.add_argument
    add("--recipe", type=Path, default=bundled, help="default: the bundled model's")
    add("--data", type=Path, default=Path(), help="the folder with the sources")
    add("--work", type=Path, required=True, help="for the page cache and checkpoints")
    add("-o", "--output", type=Path, help="the model folder to write; default: the recipe's name")
    add("--force", action="store_true", help="replace a model in that folder")
    return parser


@contextmanager
def reading_recipe(path: Path) -> Iterator[dict[str, Any]]:
    """A missing or unknown key in the block becomes an `OptionError`."""
    try:
        yield tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise OptionError(f"{path}: {cause(error)}") from error


def checked_output(options: argparse.Namespace, name: str) -> Path:
    """The folder for the model of this name. One that is taken is refused before the training."""
    output: Path = options.output or Path(name)
    check_replaceable(output, options.force)
    return output


def run_recipe(parser: argparse.ArgumentParser, run: Callable[[argparse.Namespace], None]) -> int:
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S", level=logging.ERROR)
    logging.getLogger("pss_fast").setLevel(logging.INFO)
    try:
        with needs_extra("train"):
            run(options)
    except (PssFastError, OSError) as error:
        parser.exit(2, f"{error}\n")
    return 0
