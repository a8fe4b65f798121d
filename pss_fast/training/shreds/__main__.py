"""`python -m pss_fast.training.shreds`: trains a seam model from a recipe."""

from pss_fast.training.common.command import build_from_recipe

if __name__ == "__main__":
    description = "Train a seam model from a recipe."
    raise SystemExit(build_from_recipe("pss_fast.training.shreds", description))
