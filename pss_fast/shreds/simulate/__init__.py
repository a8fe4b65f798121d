"""Simulates a strip-cut shredder: `typeset` makes pages, `shredder` cuts, and `piles` shuffles."""
