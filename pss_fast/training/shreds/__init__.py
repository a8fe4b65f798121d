"""Trains the seam model."""
