"""A result against its row's references."""

from hf_spans.core.pipeline import Result
from hf_spans.data.rows import Row, texts_of
from hf_spans.metrics.scores import SCORES, best_over_references, exact_match
from hf_spans.tasks.extraction.answers import answers_of
from hf_spans.text.spans import join_pieces


def score_row(metric: str, row: Row, result: Result) -> float:
    """The best reference's score. An answer that comes in pieces is scored as those."""

    def score(reference: str, prediction: str) -> float:
        # The competitions' metrics did not foresee a text that holds no answer, where silence is wholly right.
        return SCORES[metric](reference, prediction) if reference or not row["text"].strip() else float(not prediction)

    references = zip(*([answer["text"] for answer in own] for own in answers_of(row)), strict=True)
    return best_over_references(score, references, list(map(_words, texts_of(row), _by_text(row, result))))


def claims(row: Row, result: Result) -> list[tuple[float, bool]]:
    """An answer is right if it is an exact match for any reference."""
    return [
        (found["score"], any(exact_match(answer["text"], _words(text, found)) for answer in own))
        for text, found, own in zip(texts_of(row), _by_text(row, result), answers_of(row), strict=True)
        if text.strip()
    ]


def _by_text(row: Row, result: Result) -> list[Result]:
    return list(result.values()) if "second_text" in row else [result]


def _words(text: str, found: Result) -> str:
    return join_pieces(text, found["pieces"]) if "pieces" in found else found["answer"]
