"""Pages of a PDF -> a PDF that holds all that is theirs and nothing of any other page.

qpdf's own page copy takes along whatever a page can reach: every image of a shared resource
dictionary, sibling form fields, the titles of parent bookmarks. So the copy is made here.
"""
