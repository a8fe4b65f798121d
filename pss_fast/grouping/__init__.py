"""Groups documents by template or by type. `grouper.py` runs these steps, in this order.

In a worker, for each document (`pipeline.py`):

1. `first_page.py` decodes the first printed page, and `straighten.py` removes shadows and skew.
2. `model.py` runs the encoder, which gives the appearance embeddings and the orientation.
3. `terms.py` hashes the words, from the text layer or `words.py`; `lexicon.py` makes them vectors.

In the coordinator, for the whole collection:

4. `features.py` weights a document's features and joins them into one vector.
5. `matching.py` compares them with an index (`index.py`), if any; `drift.py` reports what changed.
6. `clustering/` builds a dendrogram of the other documents, and selects clusters from it.
7. `result.py` holds the groups (`groups.py`), and writes them with `output/`.

`paper/` and `web_layout.py` are other encoders, with k-means or DBSCAN in place of the dendrogram.
`teaching.py` makes an index of classes, and `tagging.py` does steps 1 to 5 for `split`.
`evaluation.py` scores a grouping against labels, and `degrade.py` makes damaged test pages.
"""
