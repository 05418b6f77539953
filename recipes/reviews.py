"""Judge twenty aspects of a restaurant review (AI Challenger 2018, fine-grained sentiment analysis).

docs/aspects.md explains the method and gives the scores.
"""

from pathlib import Path

import hf_spans

TASK = "aspect-sentiment"
LABELS = ["-2", "-1", "0", "1"]  # Not mentioned, negative, neutral, positive.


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

    trained = hf_spans.train(TASK, rows, args, eval_data=valid, **hf_spans.training_options(flags, TASK))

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
