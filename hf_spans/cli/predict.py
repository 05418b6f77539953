"""Write a file's rows with a model's results beside them. With no file, answer line by line."""

import sys
from collections.abc import Sequence

from hf_spans.cli.model_flags import model_parser, pipeline_from_flags, true_or_false
from hf_spans.cli.reading_flags import reading_options
from hf_spans.data.problems import count


def main(argv: Sequence[str]) -> None:
    parser = model_parser("predict", __doc__)
    parser.add_argument("data", nargs="?", metavar="FILE")
    parser.add_argument(
        "--output", metavar="OUT", help="a .csv, .tsv, .jsonl, .parquet, .xlsx or .html file, or .conll"
    )
    parser.add_argument("--align_to_words", type=true_or_false, metavar="true|false", help="false gives the exact cut")
    parser.add_argument("--top_k", type=int, help="give a list of so many labels or answers")
    parser.add_argument("--overwrite", action="store_true", help="replace OUT even if it does not hold predictions")
    flags = parser.parse_intermixed_args(argv)
    if bool(flags.data) != bool(flags.output):
        parser.error("give both FILE and --output, or neither for a prompt")

    if flags.top_k and not flags.data:
        parser.error("--top_k needs FILE")

    from hf_spans import predict
    from hf_spans.cli.prompt import answer_lines
    from hf_spans.training.processes import launched_process

    if not flags.data:
        return answer_lines(pipeline_from_flags(flags))
    process = launched_process()
    flags.device = flags.device or process.device
    pipeline = pipeline_from_flags(flags)
    rows = predict(pipeline, flags.data, flags.output, flags.overwrite, process=process, **reading_options(flags))
    if not process.process_index:
        print(f"Wrote {count(rows, 'row')} to {flags.output}.", file=sys.stderr)
