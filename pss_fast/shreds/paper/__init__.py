"""Sorts strips into pages by the layout of Chinese text, as the shred clustering paper does.

`method` runs the steps: `lines` cuts each strip into blocks, `blocks` gives each a type, `matcher`
links neighbours into runs, `outer` pairs each page's outermost strips, and `areas` grows the pages.
"""
