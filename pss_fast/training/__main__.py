"""`python -m pss_fast.training`: trains a splitting model from a recipe."""

import argparse
import logging
from pathlib import Path

from pss_fast.errors import PssFastError, needs_extra
from pss_fast.training.recipe import BUNDLED, load_recipe

_STAGES = ("read", "pictures", "finish", "slim")


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m pss_fast.training", description="Train a splitting model from a recipe."
    )
    add = parser.add_argument
    add("--recipe", type=Path, default=BUNDLED, help="default: the bundled model's")
    add("--data", type=Path, default=Path(), help="the folder with the sources")
    add("--work", type=Path, required=True, help="for the page cache and checkpoints")
    add("-o", "--output", type=Path, help="the model folder to write; default: the recipe's name")
    add("--force", action="store_true", help="replace a model in that folder")
    add("--stage", choices=_STAGES, help="run only this stage")
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S", level=logging.ERROR)
    logging.getLogger("pss_fast").setLevel(logging.INFO)
    try:
        with needs_extra("train"):
            _run(options)
    except (PssFastError, OSError) as error:
        parser.exit(2, f"{error}\n")
    return 0


def _run(options: argparse.Namespace) -> None:
    """Each stage imports only what it needs, so that a GPU machine needs no PDF library."""
    recipe, stages = load_recipe(options.recipe), [options.stage] if options.stage else _STAGES
    output = options.output or Path(recipe.name)
    if "finish" in stages:
        from pss_fast.runtime.model_folder import check_replaceable

        check_replaceable(output, options.force)
    if "read" in stages:
        from pss_fast.training.corpus import read_sources

        read_sources(recipe, options.data, options.work)
    if "pictures" in stages:
        from pss_fast.training.picture_stage import train_pictures

        train_pictures(recipe, options.work)
    if "finish" in stages:
        from pss_fast.training.finish_stage import finish

        finish(recipe, options.work, output)
    if "slim" in stages and recipe.slim_steps:
        from pss_fast.training.slim_stage import slim

        slim(recipe, options.work, output)


if __name__ == "__main__":
    raise SystemExit(main())
