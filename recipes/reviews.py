"""Judge twenty aspects of a restaurant review (AI Challenger 2018, fine-grained sentiment analysis).

docs/aspects.md explains the method and gives the scores.
"""

import re
import sys
from pathlib import Path
from typing import Any

import hf_spans

TASK = "aspect-sentiment"
LABELS = ["-2", "-1", "0", "1"]  # Not mentioned, negative, neutral, positive.
MOST_ROWS_FOR_BERT_ON_A_CPU = 5000  # Its output for them is kept in memory, about half a megabyte each.


def suits_frozen_bert(rows: list[dict[str, Any]], args: Any, options: dict[str, Any]) -> bool:
    """A CPU is too slow to train BERT, but can read a few thousand reviews with it once, and train the head alone."""
    is_chosen = "encoder" in options or options["encoder_settings"] or args.lora
    is_chinese = sum(bool(re.search("[\u4e00-\u9fff]", row["text"])) for row in rows) > 0.9 * len(rows)
    return is_chinese and not is_chosen and args.device.type == "cpu" and len(rows) <= MOST_ROWS_FOR_BERT_ON_A_CPU


def main() -> None:
    parser = hf_spans.training_parser(__doc__, "accelerate launch recipes/reviews.py --data train.csv [flags]", TASK)
    parser.set_defaults(output_dir="runs/reviews")
    args, flags = parser.parse_args_into_dataclasses()
    if not flags.data:
        parser.error("--data is required: the competition's training file, with id, content and a column an aspect")

    # Every file is checked before any training starts.
    reading = hf_spans.reading_options(flags)
    rows = hf_spans.load_rows(TASK, flags.data, labels=flags.labels or LABELS, targets=flags.targets, **reading)
    valid = flags.eval_data and hf_spans.load_rows(TASK, flags.eval_data, "evaluate", like=rows, **reading)
    test_table = flags.test_data and hf_spans.read_table(flags.test_data, **hf_spans.layout_options(flags))
    test = test_table and hf_spans.load_rows(TASK, test_table, "predict", like=rows, **reading)
    missing = [aspect for aspect in rows.targets if test_table and aspect not in test_table.frame]
    if 0 < len(missing) < len(rows.targets):
        raise hf_spans.DataError(f"{test_table.name}: the header has no column for the aspect {', '.join(missing)}.")

    options = hf_spans.training_options(flags, TASK)
    if suits_frozen_bert(rows.rows, args, options):
        options = {"encoder": "google-bert/bert-base-chinese", "max_length": 512} | options
        args.freeze_encoder = True
        args.head_learning_rate, args.num_train_epochs = args.head_learning_rate or 2e-3, args.num_train_epochs or 10
        print("Encoder: bert-base-chinese, frozen. --encoder bilstm is faster and less accurate.", file=sys.stderr)
    trained = hf_spans.train(TASK, rows, args, eval_data=valid, **options)

    if test:
        results = trained.decode(test.rows)["with_offsets"]
        if args.should_save:
            # The submission is the test file with its aspects' cells filled in.
            verdicts = {aspect: [result[aspect]["label"] for result in results] for aspect in rows.targets}
            path = Path(args.output_dir, "submission.csv")
            hf_spans.write_table(test_table.frame.assign(**verdicts), path)
            print(f"Wrote {len(results):,} rows to {path}.")


if __name__ == "__main__":
    hf_spans.run_command(main)
