"""Writes the model that finds people's names, in about three CPU-minutes and 4 GB.

    uv run --no-sync --with-requirements scripts/name_model/requirements.txt python -m scripts.name_model.train

Then run benchmarks/personal_details.py, on texts that are not among the sources.
"""

import json
import lzma
import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import regex
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPClassifier

from driftd.tools.privacy import cues
from driftd.tools.privacy.evidence import evidence_in
from driftd.tools.privacy.lexicon import MODEL, Lexicon, lexicon, plain
from scripts.name_model import sources
from scripts.name_model.examples import Examples

ENCODER = "FacebookAI/xlm-roberta-base"
NETWORKS, UNITS = 3, 48
LEARNING_RATES = [0.002] * 5 + [0.0005] * 2 + [0.0001]  # one for each epoch


def labelled_words(rng):
    """Each with its kind: a first name, a surname, a place, a brand, or none of them."""

    def some(words, most):
        words = [word for word in words if cues.WORD.fullmatch(word) and not sources.is_withheld(plain(word))]
        return rng.sample(words, min(len(words), most))

    first, last = ([name for names in lists.values() for name in some(names, 600)] for lists in sources.people())
    first += some([name for name, number in sources.registers().items() if number >= 10], 12_000)
    last += some(sources.census()[:10_000], 5_000)
    towns = some([name for name in sources.places() if sources.registers().get(plain(name), 0) < 10], 25_000)
    ordinary = [
        word for words in sources.ordinary_words().values() for word in words[:1_500] + some(words[1_500:], 3_000)
    ]
    ambiguous = {word for words in sources.ordinary_words().values() for word in words[:3_000]}
    kinds = (first, last, towns, some(sources.brands(), 5_000) * 4, ordinary)
    return [
        (word, kind)
        for kind, words in enumerate(kinds)
        for word in words
        if words is ordinary or word.lower() not in ambiguous
    ]


def write_lexicon(rng):
    """The encoder's vocabulary gives the pieces. Each one's embedding is reduced to the kind that it suggests."""
    vocabulary = json.loads(Path(hf_hub_download(ENCODER, "tokenizer.json")).read_bytes())["model"]["vocab"]
    rows = [row for row, (piece, _) in enumerate(vocabulary) if cues.WORD.fullmatch(piece.removeprefix("▁") or "a")]
    rows.sort(key=lambda row: vocabulary[row])
    pieces, log_probabilities = zip(*(vocabulary[row] for row in rows), strict=True)
    weights = safe_open(hf_hub_download(ENCODER, "model.safetensors"), "np")
    vectors = weights.get_tensor("roberta.embeddings.word_embeddings.weight")[rows]
    vectors -= vectors.mean(0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)

    speller = Lexicon({}, {piece: row for row, piece in enumerate(pieces)}, log_probabilities, vectors)
    spelled = (
        (speller.split(word.title() if rng.random() < 0.7 else word.lower())[1], kind)
        for word, kind in labelled_words(rng)
    )
    spellings, kinds = zip(*(pair for pair in spelled if pair[0]), strict=True)
    means = np.array([vectors[list(spelling)].mean(0) for spelling in spellings])
    fit = Ridge(copy_X=False).fit(means, np.eye(5, 4)[list(kinds)], [1 / len(spelling) for spelling in spellings])

    table = {"log_probabilities": np.array(log_probabilities) * 8, "kinds": fit.predict(vectors) * 32}
    np.savez_compressed(
        MODEL / "pieces.npz", **{name: it.round().clip(-128, 127).astype(np.int8) for name, it in table.items()}
    )
    grouped = defaultdict(list)
    for key, listing in sources.listings(whole=True).items():
        grouped[listing].append(key)
    lists = json.dumps({"listings": sorted(grouped.items()), "pieces": pieces}, ensure_ascii=False)
    (MODEL / "lists.json.xz").write_bytes(lzma.compress(lists.encode()))


def training_rows(rng):
    partial = replace(lexicon(), listings=sources.listings(whole=False))
    rows, labels = [], []
    for example in Examples(rng):
        parts = regex.split(r"[\[\]]", example)
        in_name = [number % 2 == 1 for number, part in enumerate(parts) for _ in part]
        found = evidence_in("".join(parts), partial)
        rows += list(found.rows.astype(np.float16))
        labels += [in_name[word.start] for word in found.words]
    return np.array(rows, np.float32), np.array(labels)


def write_network(rows, labels):
    """Several are averaged, since each errs on other words. Side by side, they are one wider network."""
    networks = [
        MLPClassifier(UNITS, alpha=0.05, batch_size=512, random_state=np.random.RandomState(seed))
        for seed in range(NETWORKS)
    ]
    for network in networks:
        network.partial_fit(rows[:512], labels[:512], classes=[False, True])
        for rate in LEARNING_RATES:
            network._optimizer.learning_rate_init = rate
            network.partial_fit(rows, labels)
    np.savez_compressed(
        MODEL / "network.npz",
        hidden=np.hstack([network.coefs_[0] for network in networks]).round(4),
        hidden_bias=np.hstack([network.intercepts_[0] for network in networks]),
        output=np.hstack([network.coefs_[1][:, 0] for network in networks]) / NETWORKS,
        bias=np.mean([network.intercepts_[1] for network in networks]),
    )


if __name__ == "__main__":
    write_lexicon(random.Random(1))
    write_network(*training_rows(random.Random(1)))
