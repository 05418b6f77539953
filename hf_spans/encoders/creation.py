"""Our encoders by name, and a new one for given texts."""

from collections.abc import Iterable
from inspect import get_annotations
from pathlib import Path
from typing import Any, ClassVar, get_origin

import numpy as np
import torch
from safetensors.torch import save_file

from hf_spans.data.rows import encodable
from hf_spans.data.vectors import read_vectors
from hf_spans.encoders.bag import BagEncoder
from hf_spans.encoders.base import ScratchConfig
from hf_spans.encoders.bilstm import BiLstmEncoder
from hf_spans.encoders.cnn import CnnEncoder
from hf_spans.encoders.dpcnn import DpcnnEncoder
from hf_spans.encoders.han import HanEncoder
from hf_spans.encoders.mlstm import MLstmEncoder
from hf_spans.encoders.vocabulary import (
    NORMALIZER,
    byte_tokenizer,
    character_tokenizer,
    choose_alphabet,
    choose_tokens,
    count_words,
    word_tokenizer,
)

ENCODERS: dict[str, Any] = {
    "bag": BagEncoder,
    "cnn": CnnEncoder,
    "dpcnn": DpcnnEncoder,
    "bilstm": BiLstmEncoder,
    "han": HanEncoder,
    "mlstm": MLstmEncoder,
}
_ANY_LENGTH = 10**8
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "a name", list: "a list, such as [3,4]"}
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
    config = _config(name, settings)
    texts, is_bytes = list(map(encodable, texts)), config.token_kind == "bytes"
    if is_bytes and word_vectors:
        raise ValueError(f"The {name} encoder reads bytes, so it takes no word vectors.")
    counts = count_words([] if is_bytes else texts)
    vectors = read_vectors(word_vectors, counts, config.vocab_size, NORMALIZER.normalize_str) if word_vectors else {}
    tokens = choose_tokens(counts, list(vectors), config.vocab_size)
    alphabet = choose_alphabet(texts, tokens) if config.token_kind == "characters" else []
    tokenizer = byte_tokenizer() if is_bytes else character_tokenizer(alphabet) if alphabet else word_tokenizer(tokens)
    if not config.has_token_vectors:
        tokenizer.model_max_length = _ANY_LENGTH
    config.vocab_size, config.alphabet_size = len(tokenizer if is_bytes else tokens), len(alphabet)
    if vectors:
        config.embedding_size = len(next(iter(vectors.values())))
    encoder = ENCODERS[name](config)
    tokens = encoder.learn(tokens, alphabet)
    chosen = "".join(f"{setting}={getattr(config, setting)}, " for setting in settings)
    report = f"{name}: {chosen}a vocabulary of {config.vocab_size:,} tokens"
    if covered := [i for i, token in enumerate(tokens) if token in vectors]:
        embeddings = encoder.get_input_embeddings().weight.data
        embeddings /= embeddings.norm(dim=1, keepdim=True)  # A word without a vector gets a random one of length 1.
        embeddings[covered] = torch.from_numpy(np.stack([vectors[tokens[i]] for i in covered]))
        found = [times for word, times in counts.items() if word in vectors]
        report += (
            f"; {Path(word_vectors or '').name} covers {len(found) / len(counts):.0%} of the distinct training words, "
            f"and {sum(found) / counts.total():.0%} of all"
        )
    # Among several processes, `save_pretrained` would write for the first alone, and each needs its copy.
    config.save_pretrained(folder)
    save_file(encoder.state_dict(), Path(folder, "model.safetensors"), {"format": "pt"})
    tokenizer.save_pretrained(folder)
    return report + "."


def _config(name: str, settings: dict[str, Any]) -> ScratchConfig:
    config_class = ENCODERS[name].config_class
    kinds: dict[str, Any] = {
        setting: get_origin(kind) or kind
        for setting, kind in (get_annotations(ScratchConfig) | get_annotations(config_class)).items()
        if setting not in _NOT_SETTINGS and get_origin(kind) is not ClassVar
    }
    for setting, value in settings.items():
        if setting not in kinds:
            raise ValueError(f"The {name} encoder has no setting {setting}. It has {', '.join(kinds)}.")
        if not isinstance(value, int | float if kinds[setting] is float else kinds[setting]):
            raise ValueError(f"{setting} is {value!r}, and must be {_KINDS[kinds[setting]]}.")
    return config_class(**settings)
