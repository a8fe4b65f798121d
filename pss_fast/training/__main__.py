"""`python -m pss_fast.training`: trains a splitting model from a recipe."""

import argparse
import logging
from pathlib import Path

from pss_fast.errors import PssFastError
from pss_fast.training.recipe import BUNDLED, load_recipe


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m pss_fast.training", description="Train a splitting model."
    )
    parser.add_argument("--recipe", type=Path, default=BUNDLED, help="default: the bundled model's")
    parser.add_argument("--data", type=Path, required=True, help="the folder with the sources")
    parser.add_argument(
        "--work", type=Path, required=True, help="for the page cache and checkpoints"
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="the model folder to write"
    )
    parser.add_argument("--force", action="store_true", help="replace a model in that folder")
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S", level=logging.ERROR)
    logging.getLogger("pss_fast").setLevel(logging.INFO)
    if any(options.output.glob("*.onnx")) and not options.force:
        parser.exit(2, f"{options.output} holds a model; use --force to replace it\n")
    try:
        recipe = load_recipe(options.recipe)
        from pss_fast.training.pipeline import train

        train(recipe, options.data, options.work, options.output)
    except ModuleNotFoundError as error:
        parser.exit(2, f"training needs {error.name}; install the extra `train`\n")
    except (PssFastError, OSError) as error:
        parser.exit(2, f"{error}\n")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
