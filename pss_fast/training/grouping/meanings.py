"""What a pretrained sentence encoder makes of each English word alone, as a small table."""

import os

import numpy as np
import torch
from numpy.typing import NDArray

from pss_fast.grouping.terms import hashed
from pss_fast.runtime.neighbours import unit_vectors

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
SIZE = 96
_BATCH = 512


def word_table() -> tuple[NDArray[np.uint32], NDArray[np.int8]]:
    """The words' hashes in rising order, and a row for each."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(TEACHER)
    network = transformers.AutoModel.from_pretrained(TEACHER).eval()
    known = {word: at for word, at in tokenizer.vocab.items() if word.isascii() and word.isalpha()}
    words = sorted((word for word in known if len(word) > 1), key=known.__getitem__)
    tokens = torch.tensor(
        [[tokenizer.cls_token_id, known[w], tokenizer.sep_token_id] for w in words]
    )
    with torch.no_grad():
        states = [network(batch).last_hidden_state.mean(1) for batch in torch.split(tokens, _BATCH)]
    vectors = torch.cat(states).numpy()
    vectors = unit_vectors(vectors - vectors.mean(axis=0))
    rows = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -SIZE:]
    rows *= np.log(tokens[:, 1:2].numpy())  # the vocabulary lists the commonest words first
    hashes, firsts = np.unique(hashed(words), return_index=True)
    return hashes, np.rint(rows[firsts] * 31 / np.abs(rows).max()).astype(np.int8)
