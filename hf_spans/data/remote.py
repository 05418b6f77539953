"""Data that is not on this machine: a file at a URL, or a dataset on the Hub."""

import logging
import re
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import urlopen

from hf_spans.data.problems import DataError

logger = logging.getLogger(__name__)

SPLITS_FOR = {"train": ("train",), "evaluate": ("validation", "valid", "dev", "test"), "predict": ("test",)}
_DATASET = re.compile(r"(?P<id>\w[\w.-]*/\w[\w.-]*)(?:/(?P<config>[\w.-]+))?(?::(?P<split>\w[^/\\]*))?", re.ASCII)
_SECONDS_TO_WAIT = 60


def is_url(source: Any) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def is_dataset_name(source: Any) -> bool:
    """A name that starts with a folder which is here is a mistyped path, and is not sent to the Hub."""
    return isinstance(source, str) and bool(_DATASET.fullmatch(source)) and not Path(source.split("/")[0]).exists()


def without_secrets(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def download(url: str) -> tuple[str, bytes]:
    """A name for messages, and the content."""
    name = without_secrets(url)
    try:
        with urlopen(url, timeout=_SECONDS_TO_WAIT) as response:
            if response.headers.get_content_type() == "text/html":
                raise DataError(f"{name} is a web page. Give the address of the raw file.")
            return name, response.read()
    except (OSError, HTTPException) as error:
        raise DataError(f"{name} could not be downloaded: {getattr(error, 'reason', type(error).__name__)}") from error


def load_split(name: str, splits: Sequence[str]) -> tuple[str, str, Any]:
    """For `owner/name[/config][:split]`: its full name, `id:split`, and the rows. `splits` are the defaults."""
    import datasets

    hub_id, config, split = _DATASET.findall(name)[0]
    try:
        if not split:
            there = datasets.get_dataset_split_names(hub_id, config or None)
            split = next((each for each in splits if each in there), None)
            if split is None:
                raise DataError(f"{name} has the splits {', '.join(there)}. Name one, as in {name}:{there[-1]}.")
            name = f"{name}:{split}"
        dataset = datasets.load_dataset(hub_id, config or None, split=split)
    except DataError:
        raise
    except (OSError, ValueError, RuntimeError, datasets.exceptions.DatasetsError) as error:
        raise DataError(f"{name} does not exist here, and could not be loaded from the Hub: {error}") from error
    logger.warning(f"Reading {name} from the Hub.")
    return name, f"{hub_id}:{split}", dataset
