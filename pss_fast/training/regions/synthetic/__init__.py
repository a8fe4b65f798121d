"""Invented web pages, whose elements say which region they are."""
