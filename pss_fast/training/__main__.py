"""`python -m pss_fast.training`: trains a splitting model from a recipe."""

import argparse
from pathlib import Path

from pss_fast.runtime.models import check_replaceable, find_model
from pss_fast.training.common.command import recipe_parser, run_command
from pss_fast.training.splitting.recipe import BUNDLED, load_recipe

_STAGES = ("read", "pictures", "finish", "slim")


def main() -> int:
    parser = recipe_parser("pss_fast.training", "Train a splitting model from a recipe.", BUNDLED)
    parser.add_argument("--stage", choices=_STAGES, help="run only this stage")
    return run_command(parser, _run)


def _run(options: argparse.Namespace) -> None:
    """Runs the stages. Each imports only what it needs: a GPU machine needs no PDF library."""
    recipe, stages = load_recipe(options.recipe), [options.stage] if options.stage else _STAGES
    output = options.output or Path(recipe.name)
    if "finish" in stages:
        check_replaceable(output, options.force)
    if options.stage != "read":  # the one stage that needs no torch
        from pss_fast.training.common.device import choose_device

        device = choose_device(options.device)
    if recipe.start_model and options.stage != "pictures":
        find_model(options.data / recipe.start_model)  # A missing one is refused before the wait.
    if "read" in stages:
        from pss_fast.training.splitting.corpus import read_sources
        from pss_fast.training.splitting.scanned_text import read_scans

        read_sources(recipe, options.data, options.work)
        read_scans(recipe, options.data, options.work)
    if "pictures" in stages and not recipe.start_model:
        from pss_fast.training.splitting.picture_stage import train_pictures

        train_pictures(recipe, options.work, device)
    if "finish" in stages:
        from pss_fast.training.splitting.finish_stage import finish

        finish(recipe, options.data, options.work, output, device)
    if "slim" in stages and recipe.slim_steps:
        from pss_fast.training.splitting.slimming import slim

        slim(recipe, options.work, output, device)


if __name__ == "__main__":
    raise SystemExit(main())
