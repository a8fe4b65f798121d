"""Writes files: atomic publishing, safe names, JSON and CSV, and building PDFs and TIFFs."""
