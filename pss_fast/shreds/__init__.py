"""Strips -> pages."""
