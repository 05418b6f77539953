"""Save a model whose encoder runs in ONNX Runtime. The folder loads in the same pipeline and commands."""

import argparse
import json
import sys
from collections.abc import Sequence

from hf_spans.cli.reading_flags import reading_flags, reading_options
from hf_spans.cli.running import given, hide_loading_bars


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("hf-spans export", description=__doc__, parents=[reading_flags()])
    parser.add_argument("model", metavar="MODEL", help="a folder or a Hub id")
    parser.add_argument("--output_dir", "--output", required=True, metavar="FOLDER", help="a new or empty folder")
    parser.add_argument("--int8", action="store_true", help="a quarter of the size, and faster on a CPU")
    parser.add_argument("--eval_data", "--data", metavar="FILE", help="labelled rows to score on, before and after")
    parser.add_argument("--revision", help="a branch or commit of a model on the Hub")
    flags = parser.parse_args(argv)

    from hf_spans import export
    from hf_spans.workflows.comparing import in_words
    from hf_spans.workflows.loading import load_pipeline

    hide_loading_bars()
    pipeline = load_pipeline(flags.model, device="cpu", **given(flags, "revision"))
    report = export(pipeline, flags.output_dir, int8=flags.int8, eval_data=flags.eval_data, **reading_options(flags))
    print(json.dumps(report, indent=2))
    unscored = "Its score was not measured; --eval_data FILE does that."
    print(in_words(report["before"], "The export", "the original") if flags.eval_data else unscored, file=sys.stderr)
    print(f'Load it with pipeline("{pipeline.task}", model="{flags.output_dir}").', file=sys.stderr)
