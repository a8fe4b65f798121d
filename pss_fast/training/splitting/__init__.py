"""Trains and explains the splitting model."""
