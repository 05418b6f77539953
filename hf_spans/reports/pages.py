"""HTML from the templates beside this file, which escape all that they are given."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from hf_spans.data.problems import DataError

_TEMPLATES = Environment(loader=PackageLoader("hf_spans.reports"), autoescape=True, trim_blocks=True)
_SIGNATURE = b'<meta name="generator" content="hf_spans">'


def render(template: str, **facts: Any) -> str:
    return _TEMPLATES.get_template(template).render(**facts)


def check_replaceable(path: Path) -> None:
    """Only a page that hf_spans wrote is replaced unasked."""
    if path.suffix.lower() != ".html" or path.is_dir():
        raise DataError(f"Cannot write a page to {path}. Name a file that ends in .html.")
    if path.exists() and (content := path.read_bytes()) and _SIGNATURE not in content:
        raise DataError(f"{path} exists, and hf_spans did not write it. Name another.")
