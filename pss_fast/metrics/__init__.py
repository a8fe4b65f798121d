"""Computes the measures that the field reports."""

from pss_fast.labels import Labels, labels_of_manifest, read_labels
from pss_fast.metrics.boundaries import (
    BoundaryScores,
    entry_problems,
    mean_scores,
    score_boundaries,
    start_vector,
)
from pss_fast.metrics.calibration import calibration_error, review_share
from pss_fast.metrics.comparison import Comparison, compare

__all__ = [
    "BoundaryScores",
    "Comparison",
    "Labels",
    "calibration_error",
    "compare",
    "entry_problems",
    "labels_of_manifest",
    "mean_scores",
    "read_labels",
    "review_share",
    "score_boundaries",
    "start_vector",
]
