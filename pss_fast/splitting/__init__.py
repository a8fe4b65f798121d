"""Splits a stream into its documents.

In the order of the data: `pipeline` makes a record of each page in the workers, `scoring` gives
each a start probability, `cuts` applies the user's rules, and `output` writes the documents.
`splitter` joins these steps for a whole stream, and `feed` for one that is still being scanned.
"""
