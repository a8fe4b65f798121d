"""Builds a PDF or a TIFF from image pages, with their data as stored wherever possible."""
