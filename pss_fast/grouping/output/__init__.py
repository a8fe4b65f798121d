"""Writes a grouping as tables, a plot, a report, and copies of the files."""
