"""`python -m pss_fast.training.regions`: trains a region model from a recipe."""

import argparse

from pss_fast.training.command import checked_output, recipe_parser, run_recipe
from pss_fast.training.regions.recipe import BUNDLED, load_recipe


def main() -> int:
    description = "Train a region model from a recipe."
    return run_recipe(recipe_parser("pss_fast.training.regions", description, BUNDLED), _run)


def _run(options: argparse.Namespace) -> None:
    from pss_fast.training.regions.stages import build

    recipe = load_recipe(options.recipe)
    build(recipe, options.data, options.work, checked_output(options, recipe.name))


if __name__ == "__main__":
    raise SystemExit(main())
