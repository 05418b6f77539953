"""Tokenizers of words, which spell those that they do not know, of characters, and of bytes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

from hf_spans.text.words import UNSPACED, is_unspaced

SPECIAL_TOKENS = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
NORMALIZER = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
WORD_START = "▁"
_SPLITTER = pre_tokenizers.BertPreTokenizer()
_LONGEST_INPUT = 1024
_LONGEST_MEAN_WORD = 3  # Characters. Unspaced text whose runs are longer has not been split into words.


def count_words(texts: Iterable[str]) -> Counter[str]:
    """Raw Chinese has clauses between its spaces and marks, so there each character counts as a word."""
    counts = Counter(word for text in texts for word, _ in _SPLITTER.pre_tokenize_str(NORMALIZER.normalize_str(text)))
    runs = Counter({word: times for word, times in counts.items() if is_unspaced(word)})
    if sum(len(run) * times for run, times in runs.items()) > _LONGEST_MEAN_WORD * runs.total():
        return counts - runs + _characters(runs)
    return counts


def choose_tokens(counts: Counter[str], with_vectors: Sequence[str], size: int) -> list[str]:
    """Characters first, so that any word can be spelled; then words seen twice; then words that have a vector.

    What is seen only once stays out, and so teaches the model what to do with the unknown.
    """
    characters, words = (
        [each for each, times in own.most_common() if times > 1] for own in (_characters(counts), counts)
    )
    seen_first = sorted(with_vectors, key=lambda word: word not in counts)
    return list(dict.fromkeys([*SPECIAL_TOKENS.values(), *characters, *words, *seen_first]))[:size]


def choose_alphabet(texts: Iterable[str], words: Iterable[str]) -> list[str]:
    """The characters of the texts and the words, in both cases."""
    seen: set[str] = set().union(*map(normalizers.NFKC().normalize_str, texts), *words)
    characters = {each for own in seen for each in own + own.lower() + own.upper() if not each.isspace()}
    return list(dict.fromkeys([*SPECIAL_TOKENS.values(), WORD_START, *sorted(characters)]))


def word_tokenizer(tokens: Sequence[str]) -> PreTrainedTokenizerFast:
    return _tokenizer(tokens, NORMALIZER, _SPLITTER)


def character_tokenizer(alphabet: Sequence[str]) -> PreTrainedTokenizerFast:
    marker = pre_tokenizers.Metaspace(WORD_START, prepend_scheme="always")
    unspaced = pre_tokenizers.Split(Regex(f"[{UNSPACED}]"), "isolated")
    return _tokenizer(alphabet, normalizers.NFKC(), pre_tokenizers.Sequence([_SPLITTER, unspaced, marker]))


def byte_tokenizer() -> PreTrainedTokenizerFast:
    tokens = [*SPECIAL_TOKENS.values(), *sorted(pre_tokenizers.ByteLevel.alphabet())]
    return _tokenizer(tokens, normalizers.NFC(), pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False))


def _tokenizer(tokens: Sequence[str], normalizer: Any, splitter: Any) -> PreTrainedTokenizerFast:
    ids = {token: i for i, token in enumerate(tokens)}
    # With no merges, this model gives a whole word if it has it, and else its characters.
    backend = Tokenizer(models.BPE(ids, [], unk_token="[UNK]", ignore_merges=True))
    backend.normalizer, backend.pre_tokenizer = normalizer, splitter
    backend.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair="[CLS] $A [SEP] $B:1 [SEP]:1",
        special_tokens=[(token, ids[token]) for token in ("[CLS]", "[SEP]")],
    )
    return PreTrainedTokenizerFast(tokenizer_object=backend, model_max_length=_LONGEST_INPUT, **SPECIAL_TOKENS)


def _characters(words: Counter[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, times in words.items():
        for character in word:
            counts[character] += times
    return counts
