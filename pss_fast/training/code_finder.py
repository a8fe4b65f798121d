"""`python -m pss_fast.training.code_finder WORK -o FOLDER`: trains the barcode finder."""

import argparse
from pathlib import Path

from pss_fast.runtime.models import check_replaceable
from pss_fast.training.common.command import add_training_options, run_command
from pss_fast.training.splitting.recipe import BUNDLED_ENCODER, load_recipe

_STEPS = 7000


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m pss_fast.training.code_finder", description="Train the barcode finder."
    )
    parser.add_argument("work", type=Path, help="the folder with the page cache")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the model folder")
    parser.add_argument("--recipe", type=Path, default=BUNDLED_ENCODER)
    parser.add_argument("--steps", type=int, default=_STEPS)
    add_training_options(parser)
    return run_command(parser, _run)


def _run(options: argparse.Namespace) -> None:
    from pss_fast.training.common.device import choose_device
    from pss_fast.training.splitting.fit_code_finder import build

    check_replaceable(options.output, options.force)
    recipe, device = load_recipe(options.recipe), choose_device(options.device)
    build(recipe, options.steps, options.work, options.output, device)


if __name__ == "__main__":
    raise SystemExit(main())
