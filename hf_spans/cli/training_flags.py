"""The flags of the commands and recipes that train."""

import argparse
import json
from typing import Any

from hf_spans.cli.reading_flags import reading_flags
from hf_spans.cli.running import given, hide_loading_bars
from hf_spans.core.registry import get_task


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
    ours.add_argument(
        "--held_out", type=float, metavar="SHARE", help="of --data, kept from one model; 0.1 without --eval_data"
    )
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
