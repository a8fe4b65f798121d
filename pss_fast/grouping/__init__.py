"""Groups documents by template or by type. `grouper.py` runs these steps, in this order.

In a worker, for each document (`pipeline.py`):

1. `first_page.py` decodes the first printed page, and `straighten.py` removes shadows and skew.
2. `model.py` runs the encoder, which gives the appearance embeddings and the orientation.
3. `terms.py` hashes the words of the text layer or of OCR, and `lexicon.py` makes them vectors.

In the coordinator, for the whole collection:

4. `features.py` weights a document's features and joins them into one vector.
5. `index.py` matches the vectors with saved templates, if any; `drift.py` reports what changed.
6. `clustering/` builds a dendrogram of the other documents, and selects clusters from it.
7. `result.py` holds the groups (`groups.py`), and writes them with `output/`.

`paper/` and `web_layout.py` are other encoders, with k-means or DBSCAN in place of the dendrogram.
`tagging.py` does steps 1 to 5 for `split`. `evaluation.py` scores a grouping against labels, and
`degrade.py` makes damaged pages to measure with.
"""
