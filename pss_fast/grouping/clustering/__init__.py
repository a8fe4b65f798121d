"""Clusters the documents' vectors. `method.py` is the entry, and uses the other modules."""
