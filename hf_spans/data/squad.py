"""SQuAD 1.1 and 2.0 JSON, as rows under the Hub's SQuAD columns."""

from typing import Any

from hf_spans.data.problems import DataError


def squad_questions(name: str, articles: list[Any]) -> list[Any]:
    """One row a question, from the list under a file's `data`. That may also hold rows that are flat already."""
    rows: list[Any] = []
    for number, article in enumerate(articles, start=1):
        try:
            rows += _questions(article) if "paragraphs" in article else [article]
        except (KeyError, TypeError, AttributeError) as error:
            raise DataError(
                f"{name}, article {number}: not in SQuAD's layout ({error}). Each of its `paragraphs` needs a "
                "`context` and `qas`, and each of those a `question`."
            ) from error
    has_answers = [isinstance(row, dict) and "answers" in row for row in rows]
    if any(has_answers) and not all(has_answers):
        raise DataError(f"{name}, question {has_answers.index(False) + 1}: no `answers`. For no answer, write [].")
    return rows


def _questions(article: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {name: source[name] for name, source in (("id", asked), ("title", article)) if name in source}
        | {"context": paragraph["context"], "question": asked["question"]}
        | _answers(asked)
        for paragraph in article["paragraphs"]
        for asked in paragraph["qas"]
    ]


def _answers(asked: dict[str, Any]) -> dict[str, Any]:
    if asked.get("is_impossible") is True:
        return {"answers": []}
    if asked.get("is_impossible") is False and not asked.get("answers"):
        raise TypeError(f"{asked['question']!r} is not impossible, and has no answers")
    return {"answers": asked["answers"]} if "answers" in asked else {}
