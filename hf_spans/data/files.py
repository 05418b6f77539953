"""A file's bytes and its text, from the top as often as a reader asks."""

import codecs
import gzip
import io
import logging
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import ParseError

import chardet

from hf_spans.data.limits import LARGEST_WHOLE_FILE, LONGEST_LINE, TOO_DEEP
from hf_spans.data.problems import DataError

logger = logging.getLogger(__name__)

_BLOCK = 1_000_000
# With other single-byte encodings among the choices, short Western files are often misread.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "gb18030", "big5", "cp932", "cp949"),
)
_DAMAGE = OSError, EOFError, LookupError, ValueError, TypeError, ParseError, zlib.error, zipfile.BadZipFile


class Layout(NamedTuple):
    """What a user may say of a file, to overrule what is found from it."""

    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    column_names: list[str] | None = None
    sheet: str | None = None


def layout_in(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in Layout._fields if name in options}


def file_format(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@dataclass
class File:
    name: str
    open_packed: Callable[[], Any]
    layout: Layout

    @cached_property
    def encoding(self) -> str:
        if self.layout.encoding:
            try:
                return io.TextIOWrapper(io.BytesIO(), self.layout.encoding).encoding
            except LookupError as error:
                raise DataError(f"--encoding {self.layout.encoding} is not one that Python knows.") from error
        with self.opened() as stream:  # Blocks of plain ASCII say nothing.
            blocks = iter(lambda: stream.read(_BLOCK) + stream.readline(_BLOCK), b"")
            sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
        # It has no name for text with control characters.
        found = chardet.detect(sample, max_bytes=2 * _BLOCK, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
        if not found.lower().startswith("utf"):
            word = re.search(r"\w{0,12}[^\0-\x7f]\w{0,12}", sample.decode(found, "replace"))
            logger.warning(f"{self.name} is read as {found}, as in {word and word[0]!r}. --encoding names another.")
        return found

    @cached_property
    def head(self) -> str:
        """Enough of the text to tell its format by."""
        with self._decoded() as stream:
            return stream.read(_BLOCK).removeprefix("\ufeff")

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        with self.naming_damage(), self.open_packed() as packed:
            is_gzip = packed.read(2) == b"\x1f\x8b"
            packed.seek(0)
            yield gzip.GzipFile(fileobj=packed) if is_gzip else packed  # type: ignore[misc]

    @contextmanager
    def naming_damage(self) -> Iterator[None]:
        try:
            yield
        except (DataError, PermissionError):
            raise
        except RecursionError as error:
            raise DataError(f"{self.name} {TOO_DEEP}.") from error
        except _DAMAGE as error:
            kind = file_format(Path(self.name)) or "text"
            raise DataError(f"{self.name} is damaged, or is not a {kind} file: {error}") from error

    def content(self) -> bytes:
        with self.opened() as stream:
            self.check_size(stream.seek(0, io.SEEK_END) if not isinstance(stream, gzip.GzipFile) else 0)
            stream.seek(0)
            content = stream.read(LARGEST_WHOLE_FILE + 1)
        self.check_size(len(content))
        return content

    def check_size(self, size: int) -> None:
        if size > LARGEST_WHOLE_FILE:
            raise DataError(
                f"{self.name} is past the limit of {LARGEST_WHOLE_FILE // 2**30} GB for a file that is read whole. "
                "Split it, or save it as CSV, JSON lines or parquet."
            )

    def text(self) -> str:
        return "".join(File(self.name, partial(io.BytesIO, self.content()), Layout(self.encoding)).lines(-1))

    def lines(self, longest: int = LONGEST_LINE) -> Iterator[str]:
        """Each with its own line break."""
        with self._decoded() as stream:
            for number, line in enumerate(iter(partial(stream.readline, longest), ""), start=1):
                if len(line) == longest:
                    raise DataError(f"{self.name}, line {number}: longer than the limit of {longest:,} characters.")
                yield line.removeprefix("\ufeff") if number == 1 else line

    @contextmanager
    def _decoded(self) -> Iterator[IO[str]]:
        encoding = self.encoding
        with self.opened() as stream:
            try:
                yield io.TextIOWrapper(stream, encoding, newline="")
            except UnicodeDecodeError as error:
                stream.seek(0)
                lines = enumerate(codecs.iterdecode(stream, encoding, "replace"), start=1)
                number = next((number for number, line in lines if "\ufffd" in line), 1)
                raise DataError(
                    f"{self.name}, line {number}: not {encoding} text. Save the file as UTF-8, or name its encoding, "
                    "as in --encoding cp1252."
                ) from error
