"""Generates synthetic web pages, whose elements say which region they are."""
