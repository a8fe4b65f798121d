"""Reads text from a page's pixels."""
