"""What every command and recipe does round its own work."""

import argparse
import os
import sys
from collections.abc import Callable
from typing import Any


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


def hide_loading_bars() -> None:
    from transformers import logging

    logging.disable_progress_bar()


def given(flags: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the named flags that the user set."""
    return {name: value for name in names if (value := getattr(flags, name, None)) is not None}
