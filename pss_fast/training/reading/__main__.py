"""`python -m pss_fast.training.reading`: trains a recogniser from a recipe."""

from pss_fast.training.common.command import build_from_recipe

if __name__ == "__main__":
    description = "Train a text recogniser from a recipe."
    raise SystemExit(build_from_recipe("pss_fast.training.reading", description))
