"""`python -m pss_fast.training.regions`: trains a region model from a recipe."""

from pss_fast.training.common.command import build_from_recipe

if __name__ == "__main__":
    description = "Train a region model from a recipe."
    raise SystemExit(build_from_recipe("pss_fast.training.regions", description))
