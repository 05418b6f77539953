"""Our encoders by name, and a new one for given texts."""

from collections.abc import Iterable
from inspect import get_annotations
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hf_spans.data.rows import encodable
from hf_spans.data.vectors import read_vectors
from hf_spans.encoders.bilstm import BiLstmEncoder
from hf_spans.encoders.vocabulary import (
    NORMALIZER,
    character_tokenizer,
    choose_alphabet,
    choose_tokens,
    count_words,
    word_tokenizer,
)

ENCODERS = {"bilstm": BiLstmEncoder}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "a name"}
_NOT_SETTINGS = ("is_pretrained", "pad_token_id", "alphabet_size")


def new_encoder(
    name: str, texts: Iterable[str], folder: str | Path, word_vectors: str | Path | None = None, **settings: Any
) -> str:
    """Save an untrained encoder with a vocabulary from `texts`; `folder` then serves as any Hub encoder does.

    `settings` are fields of its config. Returns a sentence on the vocabulary, and on how much of it the vectors cover.

    ```python
    new_encoder("bilstm", texts, "runs/encoder", word_vectors="glove.6B.300d.txt", layers=2)
    ```
    """
    if name not in ENCODERS:
        raise ValueError(f"There is no encoder {name!r}. Choose from {', '.join(ENCODERS)}.")
    config_class = ENCODERS[name].config_class
    known = [field for field in get_annotations(config_class) if field not in _NOT_SETTINGS]
    if unknown := settings.keys() - set(known):
        raise ValueError(f"The {name} encoder has no setting {min(unknown)}. It has {', '.join(known)}.")
    for setting, value in settings.items():
        kind = get_annotations(config_class)[setting]
        if not isinstance(value, int | float if kind is float else kind):
            raise ValueError(f"{setting} is {value!r}, and must be {_KINDS[kind]}.")
    config = config_class(**settings)
    texts = list(map(encodable, texts))
    counts = count_words(texts)
    vectors = read_vectors(word_vectors, counts, config.vocab_size, NORMALIZER.normalize_str) if word_vectors else {}
    tokens = choose_tokens(counts, list(vectors), config.vocab_size)
    alphabet = choose_alphabet(texts, tokens) if config.character_size else []
    config.vocab_size, config.alphabet_size = len(tokens), len(alphabet)
    if vectors:
        config.embedding_size = len(next(iter(vectors.values())))
    encoder = ENCODERS[name](config)
    tokenizer = character_tokenizer(alphabet) if alphabet else word_tokenizer(tokens)
    if encoder.finder is not None:
        tokens = encoder.finder.learn(alphabet, tokens)
    chosen = "".join(f"{setting}={getattr(config, setting)}, " for setting in settings)
    report = f"{name}: {chosen}a vocabulary of {len(tokens):,} tokens"
    if covered := [i for i, token in enumerate(tokens) if token in vectors]:
        embeddings = encoder.get_input_embeddings().weight.data
        embeddings /= embeddings.norm(dim=1, keepdim=True)  # A word without a vector gets a random one of length 1.
        embeddings[covered] = torch.from_numpy(np.stack([vectors[tokens[i]] for i in covered]))
        found = [times for word, times in counts.items() if word in vectors]
        report += (
            f"; {Path(word_vectors or '').name} covers {len(found) / len(counts):.0%} of the distinct training words, "
            f"and {sum(found) / counts.total():.0%} of all"
        )
    encoder.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return report + "."
