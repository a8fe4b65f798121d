"""Runs a batch on a Ray cluster (the extra `ray`)."""
