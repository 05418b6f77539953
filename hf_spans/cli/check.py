"""Report on a labelled file before training. The exit status is 1 if it has bad rows."""

import argparse
import sys
from collections.abc import Sequence

from hf_spans.cli.reading_flags import reading_flags, reading_options
from hf_spans.core.registry import TASK_PACKAGES


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("hf-spans check", description=__doc__, parents=[reading_flags()])
    parser.add_argument("data", metavar="FILE")
    parser.add_argument("--task", choices=TASK_PACKAGES, help="by default, the one that the columns suit")
    parser.add_argument("--eval_data", metavar="FILE", help="also check this file, and the texts that the two share")
    parser.add_argument("--encoder", metavar="NAME", help="whose tokenizer to check with; by default, as train's")
    parser.add_argument("--labels", nargs="+", help="the allowed labels; by default, those in FILE")
    parser.add_argument("--aspects", nargs="+", metavar="NAME", help="the aspects to read; by default, those in FILE")
    parser.add_argument("--output", metavar="OUT", help="an .html file for the report, with plots")
    flags = parser.parse_args(argv)

    from hf_spans import check

    options = {"eval_data": flags.eval_data, "encoder": flags.encoder, "labels": flags.labels, "targets": flags.aspects}
    report = check(
        flags.data, flags.task or (flags.aspects and "aspect-sentiment"), **options, **reading_options(flags)
    )
    report.print()
    if flags.output:
        report.save(flags.output)
        print(f"Wrote {flags.output}.", file=sys.stderr)
    if report.has_bad_rows:
        sys.exit(1)
