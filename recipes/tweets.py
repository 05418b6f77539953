"""Find the words that carry a tweet's sentiment (Kaggle's Tweet Sentiment Extraction).

Without --data, this trains on a small sample. docs/tweets.md explains the method and gives the scores.
"""

import re
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import hf_spans
from hf_spans import Span

TASK = "span-extraction"
SENTIMENTS = ["negative", "neutral", "positive"]
SAMPLE = Path(__file__).parent / "samples" / "tweets.csv"
REAL_DATA = "https://www.kaggle.com/competitions/tweet-sentiment-extraction/data"
Row = dict[str, Any]


def shifted(text: str, meant: Span) -> Span:
    """The span as the competition's labelling tool stored it.

    After n surplus spaces, its start is n characters early and its end n - 2 early. That end counts from the last
    word, so the one or two punctuation marks that a label usually keeps are the first to go.
    """
    surplus = len(re.findall(r"(?<!\S)\s", text[: meant.start]))
    if not surplus or meant.of(text) == text.strip():
        return meant
    marks = len(re.split(r"[\w\s]", meant.of(text))[-1])
    last_word_end = meant.end - marks if marks <= 2 else meant.end
    stored = Span(max(meant.start - surplus, 0), min(last_word_end + 2 - surplus, meant.end)).trimmed(text)
    return stored if stored.of(text) else meant


def unshifted(text: str, stored: Span) -> Span:
    """The whole words that the tool would have stored as `stored`. An edge that no shift explains stays."""
    starts, ends = zip(*hf_spans.word_spans(text), strict=True)
    if stored.of(text) == text.strip():
        return stored
    start = next((s for s in starts if shifted(text, Span(s, len(text))).start == stored.start <= s), stored.start)
    fits = [e for e in ends if e > start and shifted(text, Span(start, e)).end == stored.end] or [stored.end]
    end = max(e for e in fits if " " not in text[fits[0] : e])  # With the punctuation that the shift cut off.
    return Span(start, end) if start < end else stored


def shift_rule(row: Row, result: Row) -> Row:
    """Shift an answer as the labels are shifted, which the competition rewards."""
    span = shifted(row["text"], Span(result["start"], result["end"]))
    return {"answer": span.of(row["text"]), "start": span.start, "end": span.end, "score": result["score"]}


def as_meant(row: Row) -> Row:
    meant = [[unshifted(row["text"], piece) for piece in answer["pieces"]] for answer in row["answers"]]
    return row | {"answers": [hf_spans.answer_at(row["text"], *pieces) for pieces in meant]}


def stage_one_rows(rows: list[Row], most_neutral: int | None) -> list[Row]:
    """Stage 1 learns the words that were meant. A neutral tweet's answer is nearly always all of it, so few may do."""
    neutral = [row for row in rows if row["query"] == "neutral"][:most_neutral]
    return list(map(as_meant, [row for row in rows if row["query"] != "neutral"] + neutral))


def main() -> None:
    parser = hf_spans.training_parser(__doc__, "accelerate launch recipes/tweets.py [--data train.csv] [flags]", TASK)
    parser.add_argument("--neutral_rows", type=int, help="train stage 1 on only this many neutral tweets, to save time")
    parser.add_argument("--overlap_smoothing", type=float, default=0.25, help="0 gives the reference's plain labels")
    parser.add_argument("--teacher", metavar="MODEL", help="distil this model of the recipe's into a small one")
    parser.add_argument("--unlabelled", metavar="FILE", help="further tweets, for the teacher to label")
    parser.set_defaults(output_dir="", head="cnn", lowercase=True)
    args, flags = parser.parse_args_into_dataclasses()
    args.output_dir = args.output_dir or ("runs/tweets" if flags.data else "runs/tweets-sample")
    defaults = (
        {"folds": 1 if flags.teacher else 5}
        if flags.data
        else {"folds": 1, "encoder": "sentence-transformers/all-MiniLM-L6-v2"}
    )
    options: dict[str, Any] = defaults | hf_spans.training_options(flags, TASK)

    # Every file is checked before any training starts.
    reading = hf_spans.reading_options(flags)
    rows = hf_spans.load_rows(TASK, flags.data or SAMPLE, labels=flags.labels or SENTIMENTS, **reading)
    valid = flags.eval_data and hf_spans.load_rows(TASK, flags.eval_data, "evaluate", like=rows, **reading)
    test = flags.test_data and hf_spans.load_rows(TASK, flags.test_data, "predict", like=rows, **reading)
    if test and "id" not in test.columns:
        raise hf_spans.DataError(f"{test.name} has no textID column for the submission. Name one with --id_column.")

    # Stage 2 learns the shift from the labels. One model has no stage 2, so its submission applies the rule.
    submitted = "exact_cut" if options["folds"] > 1 else "shift_rule"
    taught = partial(hf_spans.distill, flags.teacher, data=rows, unlabelled=flags.unlabelled)
    trained = (taught if flags.teacher else partial(hf_spans.train, TASK, rows))(
        args,
        eval_data=valid,
        overlap_smoothing=flags.overlap_smoothing,
        prepare=lambda fold_rows: stage_one_rows(fold_rows, flags.neutral_rows),
        rules={"shift_rule": shift_rule},
        headline=submitted,
        **options,
    )

    if test:
        answers = [result["answer"] for result in trained.decode(test.rows)[submitted]]
        if args.should_save:
            submission = pd.DataFrame({"textID": [row["id"] for row in test.rows], "selected_text": answers})
            hf_spans.write_table(submission, Path(args.output_dir, "submission.csv"))
            print(f"Wrote {len(submission):,} answers to {Path(args.output_dir, 'submission.csv')}.")

    if not flags.data and args.should_save:
        for text, sentiment in [
            ("the DS version sucks", "negative"),
            ("the queue was horrible but the gig was brilliant", "negative"),
            ("the queue was horrible but the gig was brilliant", "positive"),
        ]:
            print(f"{sentiment}: {text!r} -> {trained.pipeline(text=text, sentiment=sentiment)['answer']!r}")
        print(
            f"\nThat was a small model-labelled sample. For a real model, pass --data with train.csv from\n{REAL_DATA}"
        )


if __name__ == "__main__":
    hf_spans.run_command(main)
