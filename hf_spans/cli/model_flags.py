"""The flags of the commands that run a saved model."""

import argparse
from typing import Any

from hf_spans.cli.reading_flags import reading_flags
from hf_spans.cli.running import given, hide_loading_bars
from hf_spans.core.registry import TASK_PACKAGES


def true_or_false(word: str) -> bool:
    return bool(["false", "true"].index(word.lower()))


def model_parser(command: str, description: str | None, reads_files: bool = True) -> argparse.ArgumentParser:
    """The flags of a command that runs a saved model."""
    parents = [reading_flags()] if reads_files else []
    parser = argparse.ArgumentParser(f"hf-spans {command}", description=description, parents=parents)
    parser.add_argument("model", metavar="MODEL", help="a folder or a Hub id")
    parser.add_argument("--task", choices=TASK_PACKAGES, help="span-extraction makes a Hub classifier point at words")
    parser.add_argument("--revision", help="a branch or commit of a model on the Hub")
    parser.add_argument("--device", help="such as cpu or cuda:0; by default, a GPU if there is one")
    parser.add_argument("--dtype", choices=["float32", "bfloat16", "float16"], help="by default, the model's own")
    parser.add_argument("--batch_size", type=int, help="the most windows in a batch")
    parser.add_argument("--cuda_graphs", type=true_or_false, metavar="true|false", help="replay small batches on a GPU")
    parser.add_argument("--max_length", type=int, help="tokens in a window")
    parser.add_argument("--stride", type=int, help="tokens that neighbouring windows share")
    parser.add_argument("--outside_offset", type=float, help="for a tagger: below 0 finds more spans")
    parser.add_argument("--max_answer_len", type=int, help="the most tokens in an answer")
    parser.add_argument(
        "--handle_impossible_answer",
        type=true_or_false,
        nargs="?",
        const=True,
        metavar="true|false",
        help="whether an answer may be empty; by default, if the model was trained by hf_spans on empty answers",
    )
    return parser


def pipeline_from_flags(flags: argparse.Namespace) -> Any:
    from hf_spans.workflows.loading import load_pipeline

    hide_loading_bars()
    names = ("task", "revision", "device", "dtype", "batch_size", "cuda_graphs", "max_length", "stride")
    decoding = ("align_to_words", "max_answer_len", "handle_impossible_answer", "outside_offset", "top_k")
    return load_pipeline(flags.model, **given(flags, *names, *decoding))
