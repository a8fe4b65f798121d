"""A grouping -> tables, a report, and copies of the files."""
