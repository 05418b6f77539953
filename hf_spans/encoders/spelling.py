"""Words from the characters that a tokenizer gives: which word each is, and features of how it is spelled.

Such a tokenizer keeps case, and puts `WORD_START` before each word. So an encoder that has only ids still sees the
spelling of a word that it has never met.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from hf_spans.core.layers import SequenceConvolution
from hf_spans.encoders.vocabulary import SPECIAL_TOKENS, WORD_START

_BASE, _PRIME = 1_000_003, 2**31 - 1
_CHARACTER_EMBEDDING = 30
_UNKNOWN = list(SPECIAL_TOKENS).index("unk_token")
_WORD_START = len(SPECIAL_TOKENS)


def word_numbers(input_ids: Tensor, attention_mask: Tensor) -> Tensor:
    """(batch, tokens): the place of each token's word in its row. A special token is a word, and padding has none."""
    starts = (input_ids <= _WORD_START) & (input_ids != _UNKNOWN) & attention_mask.bool()
    return (starts.cumsum(1) - 1).clamp(min=0)


def extended(hashes: Tensor, items: Tensor) -> Tensor:
    """The hashes of sequences, once each has one more item."""
    return (hashes * _BASE + items + 1) % _PRIME


class Spelling(nn.Module):
    """A convolution over each word's characters, with its largest outputs kept (Ma and Hovy 2016)."""

    def __init__(self, alphabet_size: int, size: int) -> None:
        super().__init__()
        self.characters = nn.Embedding(alphabet_size, _CHARACTER_EMBEDDING)
        self.convolution = SequenceConvolution(_CHARACTER_EMBEDDING, size, 3)

    def forward(self, input_ids: Tensor, attention_mask: Tensor, numbers: Tensor) -> Tensor:
        is_real = attention_mask[..., None]
        features = self.convolution(self.characters(input_ids) * is_real).relu() * is_real
        by_word = features.new_zeros(len(features), int(numbers.max()) + 1, features.shape[-1])
        return by_word.scatter_reduce(1, numbers[..., None].expand_as(features), features, "amax")


class WordFinder(nn.Module):
    """Finds a word's row among the embeddings by a hash of its lower-cased characters.

    The rows after those of the known words are shared out among all others, so an unknown word always has one row.
    """

    lower_case: Tensor
    hashes: Tensor

    def __init__(self, alphabet_size: int, known: int, spare: int) -> None:
        super().__init__()
        self.spare = spare
        self.register_buffer("lower_case", torch.arange(alphabet_size))
        self.register_buffer("hashes", torch.zeros(known, dtype=torch.long))

    def learn(self, alphabet: Sequence[str], words: Sequence[str]) -> list[str]:
        """Returns the words in the order of their rows."""
        ids = {character: i for i, character in enumerate(alphabet)}
        self.lower_case.copy_(torch.tensor([ids.get(character.lower(), i) for character, i in ids.items()]))
        spelled = [
            [ids[word]] if word in SPECIAL_TOKENS.values() else [ids.get(each, _UNKNOWN) for each in WORD_START + word]
            for word in words
        ]
        flat = torch.tensor([[each for own in spelled for each in own]])
        numbers = torch.arange(len(words)).repeat_interleave(torch.tensor(list(map(len, spelled))))[None]
        hashes, order = self.hashed(flat, torch.ones_like(flat), numbers)[0].sort(stable=True)
        self.hashes.copy_(hashes)
        return [words[i] for i in order.tolist()]

    def rows(self, hashes: Tensor) -> Tensor:
        rows = torch.searchsorted(self.hashes, hashes).clamp(max=len(self.hashes) - 1)
        return rows.where(self.hashes[rows] == hashes, len(self.hashes) + hashes % self.spare)

    def hashed(self, input_ids: Tensor, attention_mask: Tensor, numbers: Tensor) -> Tensor:
        """The sum, over a word's characters, of a 52-bit number that is mixed from each one and its place."""
        places = torch.arange(numbers.shape[1], device=numbers.device) - torch.searchsorted(numbers, numbers)
        mixed = extended(self.lower_case[input_ids], places)
        rounds = []
        for _ in range(4):
            mixed = (mixed * (mixed + _BASE) + _BASE) % _PRIME
            rounds.append(mixed)
        sums = numbers.new_zeros(len(numbers), int(numbers.max()) + 1)
        return sums.scatter_add(1, numbers, (rounds[-2] * 2**21 + rounds[-1]) * attention_mask)
