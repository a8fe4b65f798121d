"""Puts the strips of shredded pages back together.

`pipeline` runs the method. In the order of the data:

1. `pile` reads the files. `pieces` cuts the paper out of each picture, with `backing` to tell
   paper from what it lies on, and `straighten` makes each piece a straight `strip`.
2. `bands` brings the strips to one scale, and `edges` encodes each edge with the `model`'s encoder.
3. `seams` scores pairs of edges, and `features` describes each candidate seam to the `model`'s
   classifier. `solver` chooses the seams, and `assembly` repeats this step in rounds.
4. `result` holds the pages, `compose` draws them, and `output` publishes them with a `manifest`.

`paper` is the other method, by text layout. `simulate` makes strips, and `evaluation` scores pages.
"""
