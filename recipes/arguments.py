"""Find the parts of a quote and its response that show their stance (AI CUP 2022, interpretive information labelling).

docs/arguments.md explains the method and gives the scores.
"""

import random
from pathlib import Path
from typing import Any

import pandas as pd

import hf_spans

TASK = "span-extraction"
STANCES = ["AGREE", "DISAGREE"]
IDS_FOR_ONE_EPOCH = 2000  # On 5,000, a longer and faster schedule scored lower.
Row = dict[str, Any]


def with_half_repeated(rows: list[Row], seed: int) -> list[Row]:
    """It is given one fold's training rows, so no repeat reaches the rows that are scored."""
    return rows + random.Random(seed).sample(rows, len(rows) // 2)


def submitted(text: str, found: Row) -> str:
    """The competition wraps every text and answer in literal double quotes."""
    return f'"{hf_spans.answer_words(text, found)}"'


def main() -> None:
    parser = hf_spans.training_parser(__doc__, "accelerate launch recipes/arguments.py --data train.csv [flags]", TASK)
    parser.add_argument("--dense_size", type=int, help="a dense layer of this size after the BiLSTM")
    parser.add_argument("--repeat_half", action="store_true", help="train on a random half of the rows twice an epoch")
    parser.set_defaults(output_dir="runs/arguments", head="cnn", per_device_train_batch_size=8)
    args, flags = parser.parse_args_into_dataclasses()
    if not flags.data:
        parser.error("--data is required: the competition's training file, with the columns id, q, r, s, q' and r'")
    if flags.dense_size and flags.head != "bilstm":
        parser.error("--dense_size needs --head bilstm")

    # Every file is checked before any training starts. The rows of an id become one, with all its references.
    reading = hf_spans.reading_options(flags)
    rows = hf_spans.load_rows(TASK, flags.data, labels=flags.labels or STANCES, **reading)
    if "second_text" not in rows.columns:
        raise hf_spans.DataError(f"{rows.name} needs a response and its answer, in the columns r and r'.")
    valid = flags.eval_data and hf_spans.load_rows(TASK, flags.eval_data, "evaluate", like=rows, **reading)
    test = flags.test_data and hf_spans.load_rows(TASK, flags.test_data, "predict", like=rows, **reading)
    if test and "id" not in test.columns:
        raise hf_spans.DataError(f"{test.name} has no id column for the submission. Name one with --id_column.")

    if args.num_train_epochs is None and len(rows.rows) >= IDS_FOR_ONE_EPOCH:
        args.num_train_epochs = 1
    options = {"stride": min(32, (flags.max_length or 384) // 3)} | hf_spans.training_options(flags, TASK)
    trained = hf_spans.train(
        TASK,
        rows,
        args,
        eval_data=valid,
        dense_size=flags.dense_size,
        # Labellers choose different sentences, and the likeliest start and likeliest end seldom belong to the same one.
        length_penalty=0.03,
        overlap_references=4,
        prepare=(lambda fold_rows: with_half_repeated(fold_rows, args.seed)) if flags.repeat_half else list,
        **options,
    )

    if test:
        once_each = list({row["id"]: row for row in test.rows}.values())
        results = trained.decode(once_each)["whole_words"]
        if args.should_save:
            lines = [
                (row["id"], *map(submitted, (row["text"], row["second_text"]), result.values()))
                for row, result in zip(once_each, results, strict=True)
            ]
            path = Path(args.output_dir, "submission.csv")
            hf_spans.write_table(pd.DataFrame(lines, columns=["id", "q", "r"]), path)
            print(f"Wrote {len(lines):,} answers to {path}.")


if __name__ == "__main__":
    hf_spans.run_command(main)
