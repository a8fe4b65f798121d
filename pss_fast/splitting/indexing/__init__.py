"""Finds what a capture system indexes documents by: their fields, tags and the way up of each page.

`indexer` has the work done for a stream. A worker decodes a page once (`page`), settles its way up
(`upright`), arranges its text as phrases with neighbours (`phrases`), and takes values from them
(`patterns`, `own_date`) in the order that `fields` gives.
"""
