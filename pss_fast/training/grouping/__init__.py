"""Builds the grouping model. `python -m pss_fast.training.grouping` runs it."""
