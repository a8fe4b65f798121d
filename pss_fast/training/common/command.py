"""Parses the options and reports the errors of the commands that train from a recipe."""

import argparse
import logging
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from pss_fast.errors import OptionError, PssFastError, cause, needs_extra
from pss_fast.runtime.models import check_replaceable


def recipe_parser(module: str, description: str, bundled: Path) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"python -m {module}", description=description)
    add = parser.add_argument
    add("--recipe", type=Path, default=bundled, help="default: the bundled model's")
    add("--data", type=Path, default=Path(), help="the folder with the sources")
    add("--work", type=Path, required=True, help="for the page cache and checkpoints")
    add("-o", "--output", type=Path, help="the model folder to write; default: the recipe's name")
    add_training_options(parser)
    return parser


def add_training_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace a model in that folder")
    parser.add_argument(
        "--device",
        choices=("auto", "cpu", "cuda"),
        default="auto",
        help="where to train; default: auto, which is CUDA if torch finds it",
    )


@contextmanager
def reading_recipe(path: Path) -> Iterator[dict[str, Any]]:
    """Yields the recipe's table, and turns a missing or unknown key into an `OptionError`."""
    try:
        yield tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise OptionError(f"{path}: {cause(error)}") from error


def build_from_recipe(package: str, description: str) -> int:
    """Runs the command of a package that has the modules `recipe` and `stages`.

    Only `stages` needs torch, so it is imported after the options are parsed.
    """
    recipes = import_module(f"{package}.recipe")

    def run(options: argparse.Namespace) -> None:
        from pss_fast.training.common.device import choose_device

        build = import_module(f"{package}.stages").build
        recipe = recipes.load_recipe(options.recipe)
        output = options.output or Path(recipe.name)
        check_replaceable(output, options.force)
        build(recipe, options.data, options.work, output, choose_device(options.device))

    return run_command(recipe_parser(package, description, recipes.BUNDLED), run)


def run_command(parser: argparse.ArgumentParser, run: Callable[[argparse.Namespace], None]) -> int:
    """Calls `run` with the parsed options and a log, and ends with one line if it fails."""
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S", level=logging.ERROR)
    logging.getLogger("pss_fast").setLevel(logging.INFO)
    try:
        with needs_extra("train"):
            run(options)
    except PssFastError as error:
        if error.hint == "force-replace":
            parser.exit(2, f"{error}; use --force to replace it\n")
        parser.exit(2, f"{error}\n")
    except OSError as error:
        parser.exit(2, f"{error}\n")
    return 0
