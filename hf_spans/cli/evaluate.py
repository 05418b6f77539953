"""Score a model on a labelled file, as JSON on standard output."""

import argparse
import json
import sys
from collections.abc import Sequence

from hf_spans.cli.model_flags import model_parser, pipeline_from_flags
from hf_spans.cli.reading_flags import reading_options


def main(argv: Sequence[str]) -> None:
    parser = model_parser("evaluate", __doc__)
    parser.add_argument("data", metavar="FILE")
    parser.add_argument("--errors", action="store_true", help="list the wrong rows, gold beside predicted")
    parser.add_argument("--labels", nargs="+", help="the names of tags that are numbers, in order")
    parser.add_argument(
        "--plots", metavar="FOLDER", help="for a classifier's confusion, ROC and precision-recall plots"
    )
    parser.add_argument("--against", metavar="OTHER_MODEL", help="compare on the same rows, with a 95%% interval")
    flags = parser.parse_args(argv)

    from hf_spans import evaluate
    from hf_spans.reports.tables import print_errors
    from hf_spans.workflows.comparing import in_words

    pipeline = pipeline_from_flags(flags)
    other = {"model": flags.against, "revision": None, "task": pipeline.task}
    report = evaluate(
        pipeline,
        flags.data,
        flags.errors,
        flags.plots,
        flags.against and pipeline_from_flags(argparse.Namespace(**vars(flags) | other)),
        labels=flags.labels,
        **reading_options(flags),
    )
    errors = report.pop("errors") if flags.errors and sys.stdout.isatty() else None
    print(json.dumps(report, indent=2, ensure_ascii=False))
    if errors is not None:
        print_errors(errors)
    if flags.against:
        print(in_words(report["against"], flags.model, flags.against), file=sys.stderr)
