"""Results that are kept on disk as they come, so that a stopped job need not work them out again."""

import hashlib
import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from hf_spans.data.rows import Row
from hf_spans.data.saving import write_file

T = TypeVar("T")


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()


def remembered(
    work: Callable[[Iterator[list[Row]]], Iterator[list[Any]]], chunks: Iterable[list[Row]], folder: Path, maker: str
) -> Iterator[list[Any]]:
    """`work`'s results for each chunk, as JSON holds them. A file serves only the same rows from the same `maker`."""
    remaining = ((chunk, folder / f"{digest([maker, chunk])}.json") for chunk in chunks)
    files: deque[Path] = deque()

    def until_one_is_known(first: tuple[list[Row], Path]) -> Iterator[list[Row]]:
        chunk, file = first
        while chunk and not file.exists():  # `work` may take chunks ahead of its results.
            files.append(file)
            yield chunk
            chunk, file = next(remaining, (None, None))  # type: ignore[assignment]
        if file:
            files.append(file)

    for first in remaining:
        for results in work(until_one_is_known(first)):
            write_file(text := json.dumps(results), files.popleft())
            yield json.loads(text)
        if files:
            file = files.popleft()
            yield json.loads(file.read_text(encoding="utf-8")) if file.exists() else []
