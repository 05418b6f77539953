"""The `hf-spans` command. Each subcommand is one module here, imported only when it is run."""

import argparse
from collections.abc import Sequence
from importlib import import_module

from hf_spans import __version__
from hf_spans.cli.running import run_command

_COMMANDS = {
    "check": "report on a labelled file before training",
    "train": "train a model on a labelled file",
    "predict": "add a model's results to a file's rows, or answer at a prompt",
    "evaluate": "score a model on a labelled file",
    "export": "save a model as ONNX, in float32 or int8",
    "distill": "train a small model on a large one's answers",
    "push": "upload a saved model to the Hub",
    "demo": "serve a page on which to try a model",
    "pretrain": "train an encoder further on unlabelled text",
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="hf-spans",
        usage="hf-spans COMMAND ...  (hf-spans COMMAND --help lists its flags)",
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    summaries = "\n".join(f"{name:10}{summary}" for name, summary in _COMMANDS.items())
    parser.add_argument("command", choices=_COMMANDS, metavar="COMMAND", help=summaries)
    parser.add_argument("flags", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    parsed = parser.parse_args(argv)
    run_command(lambda: import_module(f"hf_spans.cli.{parsed.command}").main(parsed.flags))
