"""`python -m pss_fast.training.grouping`: trains a grouping model from a recipe."""

from pss_fast.training.common.command import build_from_recipe

if __name__ == "__main__":
    description = "Train a grouping model from a recipe."
    raise SystemExit(build_from_recipe("pss_fast.training.grouping", description))
