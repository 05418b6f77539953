"""Train an encoder further as a language model, on unlabelled text. The output folder then serves as --encoder."""

import json
from collections.abc import Sequence

from hf_spans.cli.reading_flags import layout_flags, layout_options
from hf_spans.cli.running import given
from hf_spans.cli.training_flags import arguments_parser, encoder_settings


def main(argv: Sequence[str]) -> None:
    parser = arguments_parser(
        __doc__, "hf-spans pretrain --data FILE --encoder NAME --output_dir FOLDER [flags]", layout_flags()
    )
    parser.prog = "hf-spans pretrain"
    parser.add_argument(
        "--data", required=True, metavar="FILE", help="a table of texts, or a .txt file with one a line"
    )
    parser.add_argument("--encoder", required=True, metavar="NAME", help="a Hub id, a folder or mlstm")
    parser.add_argument("--max_length", type=int, help="tokens in a window; by default, 256")
    parser.add_argument("--text_column", metavar="NAME")
    parser.set_defaults(output_dir="")
    args, flags = parser.parse_args_into_dataclasses(list(argv))
    if not args.output_dir:
        parser.error("--output_dir is required")

    from hf_spans import pretrain

    options = given(flags, "max_length", "text_column", "overwrite_output_dir") | layout_options(flags)
    metrics = pretrain(flags.data, args, flags.encoder, encoder_settings=encoder_settings(flags), **options)
    if args.should_save:
        print(json.dumps(metrics, indent=2))
