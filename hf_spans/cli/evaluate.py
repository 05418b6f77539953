"""Score a model on a labelled file, as JSON on standard output."""

import json
from collections.abc import Sequence

from hf_spans.cli.options import model_parser, pipeline_from_flags, reading_options


def main(argv: Sequence[str]) -> None:
    flags = model_parser("evaluate", __doc__).parse_args(argv)

    from hf_spans import evaluate

    print(json.dumps(evaluate(pipeline_from_flags(flags), flags.data, **reading_options(flags)), indent=2))
