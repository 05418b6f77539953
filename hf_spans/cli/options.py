"""Flags and error handling that the commands and the recipes share."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from typing import Any

from hf_spans.core.registry import TASK_PACKAGES, get_task

_ROLES = (
    "text",
    "query",
    "answer",
    "start",
    "end",
    "second_text",
    "second_answer",
    "words",
    "tags",
    "spans",
    "label",
    "id",
)


def run_command(command: Callable[[], None]) -> None:
    """Run a program's main function, showing bad input as a message. HF_SPANS_DEBUG=1 brings the traceback back."""
    try:
        command()
    except (ValueError, OSError, LookupError) as error:
        if os.environ.get("HF_SPANS_DEBUG") == "1" or isinstance(error, KeyError | IndexError):
            raise
        sys.exit(f"error: {error}")
    except MemoryError as error:
        sys.exit(f"error: out of memory. {error}")
    except KeyboardInterrupt:
        print("Stopped. Training and prediction carry on if you run the same command again.", file=sys.stderr)
        sys.exit(130)


def true_or_false(word: str) -> bool:
    return bool(["false", "true"].index(word.lower()))


def hide_loading_bars() -> None:
    from transformers import logging

    logging.disable_progress_bar()


def layout_flags() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--encoding", help="such as cp1252 or gbk; by default, found from the file")
    parser.add_argument("--delimiter", help="such as ';' or tab; by default, found from the file")
    parser.add_argument("--header_row", type=int, metavar="N", help="the row with the columns' names, from 1")
    parser.add_argument("--column_names", nargs="+", metavar="NAME", help="for a file with no header")
    parser.add_argument("--sheet", metavar="NAME", help="of an xlsx file that has several")
    return parser


def layout_options(flags: argparse.Namespace) -> dict[str, Any]:
    """The parsed flags that say how a file is laid out, as keywords for `read_table`."""
    return given(flags, "encoding", "delimiter", "header_row", "column_names", "sheet")


def reading_flags() -> argparse.ArgumentParser:
    parser = layout_flags()
    for role in _ROLES:
        parser.add_argument(f"--{role}_column", metavar="NAME", help=f"the {role} column, if it has no usual name")
    parser.add_argument("--skip_bad_rows", action="store_true", help="report bad rows and go on without them")
    return parser


def reading_options(flags: argparse.Namespace) -> dict[str, Any]:
    """The parsed flags that concern reading, as keywords for `load_rows`."""
    columns = {role: column for role in _ROLES if (column := getattr(flags, f"{role}_column"))}
    return {"columns": columns, "skip_bad_rows": flags.skip_bad_rows, **layout_options(flags)}


def arguments_parser(description: str | None, usage: str, *parents: argparse.ArgumentParser) -> Any:
    """The flags of TrainingArguments, and those that every run has."""
    from transformers import HfArgumentParser

    from hf_spans.training.arguments import SpanTrainingArguments

    hide_loading_bars()
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--overwrite_output_dir", action="store_true", help="replace another run in --output_dir")
    shared.add_argument("--encoder_settings", nargs="+", type=_setting, metavar="NAME=VALUE", help="such as layers=2")
    return HfArgumentParser(
        SpanTrainingArguments,
        description=description,
        usage=usage,
        parents=[*parents, shared],
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def training_parser(description: str | None, usage: str, task: str | None = None) -> Any:
    """Our flags and those of TrainingArguments. `parse_args_into_dataclasses()` gives the arguments, then the rest.

    With `task`, it also has the flags for that task's labels and model.
    """
    ours = argparse.ArgumentParser(add_help=False)
    ours.add_argument("--data", metavar="FILE", help="labelled rows to train on: a file, a URL or a Hub dataset")
    ours.add_argument("--eval_data", metavar="FILE", help="labelled rows to score the finished model on")
    ours.add_argument("--test_data", metavar="FILE", help="rows to answer once training has finished")
    ours.add_argument("--encoder", nargs="+", metavar="NAME", help="a Hub id, a folder, or one of ours")
    ours.add_argument(
        "--folds", type=int, metavar="K", help="1 trains one model; more cross-validate, and answer as one"
    )
    ours.add_argument("--held_out", type=float, metavar="SHARE", help="of --data, kept from one model; by default 0.1")
    ours.add_argument("--bags", type=int, metavar="K", help="train K models on draws of the rows, to answer as one")
    ours.add_argument("--combine", choices=["mean", "vote"], help="how the folds' models answer as one")
    ours.add_argument("--word_vectors", metavar="FILE", help="GloVe or word2vec text, for one of our encoders")
    if task is not None:
        ours.add_argument("--labels", nargs="+", help="the allowed labels; by default, those in --data")
        ours.set_defaults(targets=None)
        if name := get_task(task).targets_name:
            ours.add_argument(
                f"--{name}", dest="targets", nargs="+", metavar="NAME", help="by default, those in --data"
            )
        for name, keywords in _model_flags(task).items():
            ours.add_argument(f"--{name}", **keywords)
    return arguments_parser(description, usage, ours, reading_flags())


def encoder_settings(flags: argparse.Namespace) -> dict[str, Any]:
    return dict(flags.encoder_settings or []) | given(flags, "word_vectors")


def training_options(flags: argparse.Namespace, task: str) -> dict[str, Any]:
    """The flags of `training_parser` that the user set, as keywords for `train`."""
    names = ("encoder", "folds", "held_out", "bags", "combine", "overwrite_output_dir", *_model_flags(task))
    return given(flags, *names) | {"encoder_settings": encoder_settings(flags)}


def _model_flags(task: str) -> dict[str, dict[str, Any]]:
    return get_task(task).flags | {
        "lowercase": {"action": "store_true", "default": None, "help": "show the encoder lower-cased text"},
        "max_length": {"type": int, "help": "tokens in a window"},
        "stride": {"type": int, "help": "tokens that neighbouring windows share"},
        "head_layers": {"type": int, "nargs": "+", "metavar": "N", "help": "the layers whose mean feeds the head"},
        "class_weighting": {"type": float, "metavar": "POWER", "help": "weigh rare labels more; 1 evens them out"},
        "focal_gamma": {"type": float, "help": "train with focal loss, such as 2"},
    }


def _setting(word: str) -> tuple[str, Any]:
    name, value = word.split("=", 1)
    return name, value if value.isalpha() and value.lower() not in ("true", "false") else json.loads(value.lower())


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
    parser.add_argument("--cuda_graphs", action="store_true", default=None, help="replay small batches on a GPU")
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


def given(flags: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the named flags that the user set."""
    return {name: value for name in names if (value := getattr(flags, name, None)) is not None}
