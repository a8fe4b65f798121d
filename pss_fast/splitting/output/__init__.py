"""Writes a split stream: one file for each document, and the manifest beside them."""
