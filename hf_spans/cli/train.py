"""Train a model on a labelled file. Run again, it carries on where it stopped."""

import sys
from collections.abc import Sequence
from pathlib import Path

from hf_spans.cli.reading_flags import layout_options, reading_options
from hf_spans.cli.training_flags import training_options, training_parser
from hf_spans.core.registry import TASK_PACKAGES


def main(argv: Sequence[str]) -> None:
    task = next((word for word in argv if word in TASK_PACKAGES), None)
    parser = training_parser(__doc__, "hf-spans train TASK --data FILE --output_dir FOLDER [flags]", task)
    parser.prog = "hf-spans train"
    parser.add_argument("task", choices=TASK_PACKAGES, help="with --help, it shows its own flags too")
    parser.set_defaults(output_dir="")
    args, flags = parser.parse_args_into_dataclasses(list(argv))
    if not (flags.data and args.output_dir):
        parser.error("--data and --output_dir are required")

    from hf_spans import load_rows, predict, read_table, train

    reading = reading_options(flags)
    rows = load_rows(flags.task, flags.data, labels=flags.labels, targets=flags.targets, **reading)
    eval_rows = flags.eval_data and load_rows(flags.task, flags.eval_data, "evaluate", like=rows, **reading)
    # Read now, so that its faults show before the training.
    test_table = flags.test_data and read_table(flags.test_data, **layout_options(flags))
    test_rows = test_table and load_rows(flags.task, test_table, "predict", like=rows, **reading)
    trained = train(flags.task, rows, args, eval_data=eval_rows, **training_options(flags, flags.task))
    if test_rows and args.should_save:
        output = Path(args.output_dir, "predictions.csv")
        predict(trained.pipeline, test_table, output, overwrite=True, **reading)
        print(f"Wrote {len(test_rows.rows):,} rows to {output}.", file=sys.stderr)
