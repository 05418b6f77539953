"""The pipeline over a question-answering checkpoint, which answers as that of transformers 4.57 did."""

from collections.abc import Mapping
from typing import Any

from hf_spans.tasks.extraction.checkpoints import is_question_answering
from hf_spans.tasks.extraction.modeling import SpanExtractionModel
from hf_spans.tasks.extraction.pipeline import SpanExtractionPipeline
from hf_spans.tasks.extraction.ranking import Search

_STRIDE, _MOST_TOKENS = 128, 15
_SENTIMENTS = ("negative", "neutral", "positive")
_NOT_FOR_SENTIMENT = """\
This model answers questions. Given a sentiment, it does worse than returning the whole text. These two work:
  # Any text classifier, with no training:
  classifier = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
  pipeline("span-extraction", model=classifier)(text=..., sentiment=...)
  # Better, the model that `accelerate launch recipes/tweets.py --data train.csv` trains:
  pipeline("span-extraction", model="runs/tweets")(text=..., sentiment=...)"""


class QuestionPipeline(SpanExtractionPipeline):
    """`model` stays the checkpoint, so that `save_pretrained` writes what was loaded."""

    @classmethod
    def is_made_for(cls, model: Any) -> bool:
        return is_question_answering(model)

    def _set_up(self, model: Any) -> None:
        columns = {"text": "context", "query": "question"}
        super()._set_up(SpanExtractionModel.from_checkpoint(model, self.tokenizer, columns=columns))
        self.settings.stride = _STRIDE

    def check_columns(self, columns: Mapping[str, str]) -> None:
        if "sentiment" in columns.get("query", "").lower():
            raise ValueError(_NOT_FOR_SENTIMENT)

    def _forward(self, inputs: Any, *, batch_size: int | None = None, cuda_graphs: bool = False) -> list[Any]:
        if any(row["query"].lower() in _SENTIMENTS for row in inputs.rows):
            raise ValueError(_NOT_FOR_SENTIMENT)
        return super()._forward(inputs, batch_size=batch_size, cuda_graphs=cuda_graphs)

    def search(self, most_characters: int | None = None, most_tokens: int | None = None, **options: Any) -> Search:
        most_tokens = most_tokens or (None if most_characters else _MOST_TOKENS)
        return super().search(most_characters, most_tokens, by_tokens=True, **options)
