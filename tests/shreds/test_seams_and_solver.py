from contextlib import closing
from itertools import combinations, pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pss_fast.runtime.workers import Workers
from pss_fast.shreds import seams
from pss_fast.shreds.solver import best_chains


def test_a_seam_is_found_at_its_shift_and_from_either_side():
    fine = np.random.default_rng(0).integers(-9, 10, (80, 576, 48), np.int8)
    fine[70] = np.roll(seams.facing(fine[3]), 4, 0)
    coarse = fine.reshape(80, 144, 4, 48).mean(2, np.float32)
    scales = np.ones(80, np.float32)
    with closing(Workers(0)) as workers:
        for ends in np.arange(80), np.arange(80)[::-1]:
            pairs = seams.candidate_pairs(coarse, ends, workers)
            assert (pairs[:, 0] // 2 < pairs[:, 1] // 2).all()
            found = seams.score_pairs(fine, scales, ends, pairs, workers)
            best = found.scores.argmax()
            assert sorted(ends[pairs[best]]) == [3, 70]
            assert found.scores[best] == (fine[3].astype(int) ** 2).sum()
            assert round(found.shifts[best]) == 16


def is_allowed(pairs, widths, max_width):
    if len(set(pairs.ravel())) < pairs.size:
        return False
    groups = [{piece} for piece in range(len(widths))]
    for first, second in pairs // 2:
        if second in groups[first]:
            return False
        for piece in (joined := groups[first] | groups[second]):
            groups[piece] = joined
    return all(widths[list(group)].sum() <= max_width for group in groups)


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.sampled_from([2.0, 3.0, np.inf]))
def test_the_solver_finds_the_best_chains(seed, max_width):
    random, widths = np.random.default_rng(seed), np.ones(5)
    every = np.array([pair for pair in combinations(range(10), 2) if pair[0] // 2 != pair[1] // 2])
    pairs, gains = random.permutation(every)[:12], random.uniform(-0.3, 1, 12)
    choices = (list(some) for count in range(5) for some in combinations(range(12), count))
    best = max(gains[c].sum() for c in choices if is_allowed(pairs[c], widths, max_width))
    chains = best_chains(pairs, gains, widths, max_width)
    assert sorted(end // 2 for chain in chains for end in chain) == list(range(5))
    gain_of = {frozenset(pair): gain for pair, gain in zip(pairs.tolist(), gains, strict=True)}
    found = sum(gain_of[frozenset((a ^ 1, b))] for chain in chains for a, b in pairwise(chain))
    assert abs(found - best) < 1e-5
