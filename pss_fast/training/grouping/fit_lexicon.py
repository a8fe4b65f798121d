"""Counts how rare each term is, and learns what it says about a document's type."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from pss_fast.grouping.first_page import LEAST_WORDS
from pss_fast.grouping.lexicon import GENRE_BUCKETS, RARITY_BUCKETS, Lexicon
from pss_fast.grouping.terms import Terms, extract_terms, hashed
from pss_fast.runtime.neighbours import unit_vectors
from pss_fast.training.common.checkpoints import checkpoint_path
from pss_fast.training.common.device import on_device
from pss_fast.training.common.loop import Metrics, run_steps
from pss_fast.training.common.optimisers import Optimisation
from pss_fast.training.grouping.corpus import Sample

_GENRE_SIZE, _BATCH, _SCALE = 24, 64, 8.0
# The share of its terms that a page keeps in a step. With all, it would be learnt by heart.
_LEAST_KEPT, _MOST_KEPT = 0.15, 0.7


def fit_lexicon(
    samples: Sequence[Sample], steps: int, device: torch.device, work: Path, *, pretrained: bool
) -> Lexicon:
    samples = [sample for sample in samples if len(sample.words) >= LEAST_WORDS]
    genre_terms, vocabularies = [], []
    users: dict[str, list[NDArray[np.uint32]]] = defaultdict(list)
    for sample in samples:
        terms: Terms = extract_terms(sample.words)
        genre_terms.append(terms.genre % GENRE_BUCKETS)
        if sample.file:
            vocabularies.append(terms.vocabulary)
            users[sample.publisher] += terms.spelling.hashes, terms.layout.hashes
    # By publishers, or one that has many pages would make its own name a common word.
    counts = np.zeros(RARITY_BUCKETS)
    for hashes in users.values():
        counts[np.concatenate(hashes) % RARITY_BUCKETS] += 1
    rarity = np.sqrt(np.log((len(users) + 2) / (counts + 1)))
    levels = np.rint(rarity * 31 / rarity.max()).astype(np.uint8)
    table = word_table() if pretrained else (np.zeros(1, np.uint32), np.zeros((1, SIZE), np.int8))
    labels = [(sample.type, sample.publisher) for sample in samples]
    checkpoint = checkpoint_path(work, "lexicon", steps, labels, *genre_terms)
    genres = fit_term_embeddings(samples, genre_terms, steps, device, checkpoint)
    lexicon = Lexicon(levels, genres, *table, np.zeros(SIZE, np.float32))
    return replace(lexicon, usual_meaning=np.mean(list(map(lexicon.meaning, vocabularies)), axis=0))


def fit_term_embeddings(
    samples: Sequence[Sample],
    terms: list[NDArray[np.uint32]],
    steps: int,
    device: torch.device,
    checkpoint: Path | None = None,
) -> NDArray[np.int8]:
    """Trains a vector for each term bucket, so that a page's sum of them predicts its type."""
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    names, types = np.unique([sample.type for sample in samples], return_inverse=True)
    shares = _shares(samples)
    table = nn.EmbeddingBag(GENRE_BUCKETS, _GENRE_SIZE, mode="sum", sparse=True)
    nn.init.normal_(table.weight, std=0.01)
    centres = nn.ParameterList([torch.randn(len(names), _GENRE_SIZE)])
    network = nn.ModuleDict({"table": table, "centres": centres})

    def forward(_: int) -> Metrics:
        pages = random.choice(len(samples), _BATCH, p=shares)
        kept = [
            terms[page][random.random(len(terms[page])) < random.uniform(_LEAST_KEPT, _MOST_KEPT)]
            for page in pages
        ]
        buckets = torch.from_numpy(np.concatenate(kept).astype(np.int64)).to(device)
        starts = torch.tensor([0, *map(len, kept[:-1])]).cumsum(0).to(device)
        vectors, truth = table(buckets, starts), torch.from_numpy(types[pages]).to(device)
        logits = _SCALE * functional.normalize(vectors) @ functional.normalize(centres[0]).T
        return {"loss": functional.cross_entropy(logits, truth, label_smoothing=0.05)}

    unchecked = torch.sparse.check_sparse_tensor_invariants(False)  # type: ignore[no-untyped-call]
    with on_device(network, device), unchecked:
        optimisers = [
            torch.optim.Adagrad(table.parameters(), 0.03),
            torch.optim.Adam(centres.parameters(), 0.01),
        ]
        run_steps(
            "term embeddings",
            network,
            Optimisation(list(network.parameters()), optimisers),
            forward,
            steps,
            checkpoint=checkpoint,
            report_every=1000,
            state={"random": random},
        )
    weights = table.weight.detach().numpy()
    return np.asarray(np.rint(weights * 63 / np.abs(weights).max()), np.int8)


def _shares(samples: Sequence[Sample]) -> NDArray[np.float64]:
    """Returns sampling probabilities that balance the types, and weigh large publishers down."""
    publishers = Counter((sample.type, sample.publisher) for sample in samples)
    weights = np.array([publishers[s.type, s.publisher] ** -0.5 for s in samples])
    _, topics = np.unique([f"{s.type} {bool(s.file)}" for s in samples], return_inverse=True)
    weights /= np.bincount(topics, weights)[topics] ** 0.8
    return np.asarray(weights / weights.sum())


SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


SIZE = 96


_WORDS_PER_BATCH = 512


def word_table() -> tuple[NDArray[np.uint32], NDArray[np.int8]]:
    """Returns English words' hashes in rising order, and a small embedding for each.

    An embedding is a pretrained sentence encoder's vector for the word alone, reduced by PCA.
    """
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(SENTENCE_ENCODER)
    network = transformers.AutoModel.from_pretrained(SENTENCE_ENCODER).eval()
    known = {word: at for word, at in tokenizer.vocab.items() if word.isascii() and word.isalpha()}
    words = sorted((word for word in known if len(word) > 1), key=known.__getitem__)
    tokens = torch.tensor(
        [[tokenizer.cls_token_id, known[w], tokenizer.sep_token_id] for w in words]
    )
    with torch.no_grad():
        states = [
            network(batch).last_hidden_state.mean(1)
            for batch in torch.split(tokens, _WORDS_PER_BATCH)
        ]
    vectors = torch.cat(states).numpy()
    vectors = unit_vectors(vectors - vectors.mean(axis=0))
    rows = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -SIZE:]
    rows *= np.log(tokens[:, 1:2].numpy())  # the vocabulary lists the commonest words first
    hashes, firsts = np.unique(hashed(words), return_index=True)
    return hashes, np.rint(rows[firsts] * 31 / np.abs(rows).max()).astype(np.int8)
