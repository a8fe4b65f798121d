"""Scores splits against label files."""
