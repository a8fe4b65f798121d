"""Generates synthetic documents, as copies of random templates."""
