"""Trains and explains models. This is the only part of the package that imports torch."""
