"""A result against its row's references."""

from collections.abc import Sequence

from hf_spans.core.pipeline import Result
from hf_spans.data.rows import Row, has_text, texts_of
from hf_spans.metrics.scores import SCORES, Score, best_over_references, exact_match
from hf_spans.tasks.extraction.answers import Answer, answers_of, parts_of
from hf_spans.text.spans import join_pieces


def answer_words(text: str, found: Result) -> str:
    """What a result says: its pieces, joined by spaces, if it has them."""
    return join_pieces(text, found["pieces"]) if "pieces" in found else found["answer"]


def allowing_none(score: Score) -> Score:
    """Where a text holds no answer, only an empty one is right; and an empty one is right nowhere else."""
    return lambda reference, words: score(reference, words) if reference and words else float(reference == words)


def score_row(metric: str, row: Row, result: Result) -> float:
    """The best reference's score. An empty text gets what the competitions' own scorers give it."""
    score = allowing_none(SCORES[metric]) if has_text(row) else SCORES[metric]
    references = zip(*([answer["text"] for answer in own] for own in answers_of(row)), strict=True)
    return best_over_references(score, references, list(map(answer_words, texts_of(row), parts_of(row, result))))


def is_right(answers: Sequence[Answer], words: str) -> bool:
    """An exact match for any reference. SQuAD's rule leaves nothing of a reference such as `:)`, so that is literal."""
    return any(
        answer["text"] == words or (exact_match(answer["text"], words) and not exact_match(words, ""))
        for answer in answers
    )


def scores_and_outcomes(row: Row, result: Result) -> list[tuple[float, bool]]:
    return [
        (found["score"], is_right(own, answer_words(text, found)))
        for text, found, own in zip(texts_of(row), parts_of(row, result), answers_of(row), strict=True)
        if text.strip()
    ]


def disagreement(row: Row, result: Result) -> tuple[list[str], list[str]] | None:
    if all(outcome for _, outcome in scores_and_outcomes(row, result)):
        return None
    gold = [" | ".join(dict.fromkeys(answer["text"] for answer in own)) for own in answers_of(row)]
    return gold, list(map(answer_words, texts_of(row), parts_of(row, result)))
