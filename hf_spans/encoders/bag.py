"""fastText's bag of words and hashed n-grams (Joulin et al. 2017; Bojanowski et al. 2017)."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import initialization
from transformers.modeling_outputs import BaseModelOutput

from hf_spans.encoders.base import ScratchConfig, ScratchEncoder
from hf_spans.encoders.spelling import WordFinder, extended, word_numbers


class BagConfig(ScratchConfig):
    """
    Args:
        word_ngrams: The longest run of words that gets a vector.
        shortest_piece, longest_piece: The lengths of the character n-grams. A longest of 0 leaves them out.
        buckets: Rows that n-grams and unknown words share by their hashes.
    """

    model_type = "hf_spans_bag"
    is_traceable: ClassVar[bool] = False
    has_token_vectors: ClassVar[bool] = False
    usual_head_dropout: ClassVar[float] = 0.3  # It has no dropout of its own.
    # Adagrad takes sparse gradients, so a step touches only its batch's rows. It has no decay or clipping for them.
    schedule: ClassVar[dict[str, Any]] = {
        "optim": "adagrad",
        "weight_decay": 0.0,
        "max_grad_norm": 0.0,
        "learning_rate": 0.2,
        "per_device_train_batch_size": 128,
    }

    embedding_size: int = 64
    word_ngrams: int = 2
    shortest_piece: int = 4
    longest_piece: int = 5
    buckets: int = 200_000

    @property
    def token_kind(self) -> str:
        return "characters"

    @property
    def hidden_size(self) -> int:
        return self.embedding_size


class BagEncoder(ScratchEncoder):
    """Words, word n-grams and character n-grams are each averaged, so that the many pieces do not drown the words.

    Each counts once however often it recurs, or else `the` and commas would make up most of a long text's mean.
    """

    config_class = BagConfig

    def __init__(self, config: BagConfig) -> None:
        super().__init__(config)
        self.finder = WordFinder(config.alphabet_size, config.vocab_size, config.buckets)
        # Several GPUs cannot share sparse gradients.
        is_sparse = torch.cuda.device_count() < 2
        self.embed_tokens = nn.Embedding(config.vocab_size + config.buckets, config.embedding_size, sparse=is_sparse)
        self.post_init()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Embedding):  # Small, as most rows are never trained.
            initialization.normal_(module.weight, std=0.01)

    def learn(self, tokens: list[str], alphabet: Sequence[str]) -> list[str]:
        return self.finder.learn(alphabet, tokens)

    def read(self, input_ids: Tensor, attention_mask: Tensor) -> BaseModelOutput:
        config, numbers = self.config, word_numbers(input_ids, attention_mask)
        words = self.finder.hashed(input_ids, attention_mask, numbers)
        is_word = torch.arange(words.shape[1], device=words.device) <= numbers[:, -1:]
        characters = self.finder.lower_case[input_ids]
        kinds = [
            [(self.finder.rows(words), is_word)],
            self._ngrams(words, is_word, range(2, config.word_ngrams + 1)),
            self._ngrams(characters, attention_mask.bool(), range(config.shortest_piece, config.longest_piece + 1)),
        ]
        rows, shares = [], []
        for kind in filter(None, kinds):
            own, is_real = (torch.cat(each, dim=1) for each in zip(*kind, strict=True))
            own = own.where(is_real, -1).sort(1).values
            is_first = own != nn.functional.pad(own, (1, 0), value=-1)[:, :-1]
            rows.append(own)
            shares.append(is_first / is_first.sum(1, keepdim=True).clamp(min=1))
        return BaseModelOutput(last_hidden_state=self._weighted_sum(torch.cat(rows, 1), torch.cat(shares, 1))[:, None])

    def _ngrams(self, items: Tensor, is_real: Tensor, lengths: range) -> list[tuple[Tensor, Tensor]]:
        """For each length, the row of the n-gram that starts at each place, and whether it ends within its text."""
        found, hashes = [], torch.zeros_like(items)
        for length in range(1, lengths.stop):
            hashes = extended(hashes[:, : max(items.shape[1] - length + 1, 0)], items[:, length - 1 :])
            if length in lengths:
                found.append((self.config.vocab_size + hashes % self.config.buckets, is_real[:, length - 1 :]))
        return found

    def _weighted_sum(self, rows: Tensor, shares: Tensor) -> Tensor:
        is_used = shares > 0
        starts = nn.functional.pad(is_used.sum(1).cumsum(0), (1, -1))
        distinct, places = rows[is_used].unique(return_inverse=True)  # So that the gradient has each row once.
        vectors = self.embed_tokens(distinct)
        weights = shares[is_used].to(vectors.dtype)
        return nn.functional.embedding_bag(places, vectors, starts, mode="sum", per_sample_weights=weights)
