"""Train a small model on the probabilities of a large one or an ensemble. Run again, it carries on."""

import argparse
from collections.abc import Sequence

from hf_spans.cli.reading_flags import reading_options
from hf_spans.cli.training_flags import training_options, training_parser
from hf_spans.core.registry import TASK_PACKAGES, task_of


def main(argv: Sequence[str]) -> None:
    own = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    own.add_argument("--task", choices=TASK_PACKAGES)
    task = own.parse_known_args(argv)[0].task
    if argv and not argv[0].startswith("-") and not task:  # The task decides which further flags there are.
        from hf_spans.workflows.loading import load_config

        task = task_of(load_config(argv[0])).name
    usage = "hf-spans distill TEACHER [--data FILE] [--unlabelled FILE] --output_dir FOLDER [flags]"
    parser = training_parser(__doc__, usage, task)
    parser.prog = "hf-spans distill"
    parser.add_argument("teacher", metavar="TEACHER", help="a folder or a Hub id; it comes first")
    parser.add_argument("--task", choices=TASK_PACKAGES, help="by default, the teacher's own")
    parser.add_argument("--unlabelled", metavar="FILE", help="further rows or lines of text, for the teacher to label")
    parser.set_defaults(output_dir="")
    args, flags = parser.parse_args_into_dataclasses(list(argv))
    if not (task and args.output_dir):
        parser.error("TEACHER must come first, and --output_dir is required")
    if flags.test_data or flags.labels or flags.targets:
        parser.error("the student has its teacher's labels, and answers a test file with hf-spans predict")

    from hf_spans import distill
    from hf_spans.workflows.loading import load_pipeline

    files = {name: getattr(flags, name) for name in ("data", "unlabelled", "eval_data")}
    teacher = load_pipeline(flags.teacher, task, device=args.device)
    distill(teacher, args, reading=reading_options(flags), **files, **training_options(flags, task))
