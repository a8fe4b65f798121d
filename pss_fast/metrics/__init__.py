"""The measures that the field reports."""

from pss_fast.metrics.boundaries import BoundaryScores, mean_scores, score_boundaries, start_vector
from pss_fast.metrics.labels import read_documents

__all__ = ["BoundaryScores", "mean_scores", "read_documents", "score_boundaries", "start_vector"]
