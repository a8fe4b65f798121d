"""Copies pages of a PDF to a new one that holds all that is theirs, and nothing of other pages.

qpdf's own page copy takes along whatever a page can reach: every image of a shared resource
dictionary, sibling form fields, the titles of parent bookmarks. So the copy is made here.
"""
