"""Upload a saved model, with its tokenizer and its card, to the Hub."""

import argparse
import sys
from collections.abc import Sequence

from hf_spans.cli.running import given, hide_loading_bars


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("hf-spans push", description=__doc__)
    parser.add_argument("model", metavar="MODEL", help="a folder that train, distill or export wrote")
    parser.add_argument("repo_id", metavar="HUB_ID", help="such as you/tweets")
    parser.add_argument("--private", action="store_true", default=None, help="by default, a new repository is public")
    parser.add_argument("--revision", help="the branch to push to; by default, main")
    flags = parser.parse_args(argv)

    from hf_spans.workflows.loading import load_pipeline

    hide_loading_bars()
    commit = load_pipeline(flags.model, device="cpu").push_to_hub(flags.repo_id, **given(flags, "private", "revision"))
    print(f"Pushed to {commit.repo_url}.", file=sys.stderr)
