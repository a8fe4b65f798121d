"""Learns from an operator's answers, during a review and for later scans.

`examples.py` gives each decision its features, and `kernels.py` says how alike two decisions are.
`learner.py` rescores a stream after each answer, and `review.py` holds the review's decisions.
`adapter.py` keeps what labelled scans teach, as a part of a model.
"""
