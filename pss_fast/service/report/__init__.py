"""Accounts for the scans that have been split, from their manifests."""
