"""Serve a page on which to try a model."""

from collections.abc import Sequence

from hf_spans.cli.model_flags import model_parser, pipeline_from_flags


def main(argv: Sequence[str]) -> None:
    parser = model_parser("demo", __doc__, reads_files=False)
    parser.add_argument("--host", default="127.0.0.1", help="by default 127.0.0.1, which only this machine can reach")
    parser.add_argument("--port", type=int, help="by default, the first free one from 7860")
    flags = parser.parse_args(argv)

    from hf_spans import demo

    demo(pipeline_from_flags(flags)).launch(server_name=flags.host, server_port=flags.port, share=False)
