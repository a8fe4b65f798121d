"""Segments screenshots of web pages into regions."""
