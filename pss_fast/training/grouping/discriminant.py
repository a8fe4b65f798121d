"""Replaces the template head by a linear discriminant of the features behind it.

The head learns only the few directions that the training templates need. The discriminant keeps
every direction in which copies agree, and so tells unseen templates apart better.
"""

import numpy as np
import torch
from scipy.linalg import eigh
from torch import nn

from pss_fast.training.grouping.fit_encoder import Sampler
from pss_fast.training.grouping.network import LookEncoder

_SIZE = 256
_EVENING = 0.25  # 0 leaves each direction's spread as it is, and 0.5 makes them all equal


@torch.no_grad()
def fit_discriminant(encoder: LookEncoder, sampler: Sampler, seeds: range) -> None:
    batches = map(sampler.batch, seeds)
    features = torch.cat([encoder.features(b.views[: len(b.labels)]) for b in batches]).numpy()
    differences = features[::2] - features[1::2]
    within = differences.T @ differences / len(features)
    count = len(within)
    within += np.trace(within) / count * np.eye(count)  # there are hardly more pairs than features
    spreads, directions = eigh(
        np.cov(features.T), within, subset_by_index=(count - _SIZE, count - 1)
    )
    weights = directions * spreads.clip(1e-3) ** -_EVENING
    head = nn.Linear(count, _SIZE)
    head.weight.copy_(torch.from_numpy(weights.T))
    head.bias.copy_(torch.from_numpy(-features.mean(axis=0) @ weights))
    encoder.template = nn.Sequential(head)
