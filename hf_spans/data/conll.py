"""CoNLL columns: a word a line, and a blank line after each sentence."""

import io
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import Any, NamedTuple

from hf_spans.data.cells import is_list, unflattened
from hf_spans.data.columns import TEXT, find_column
from hf_spans.data.problems import DataError, count
from hf_spans.text.tags import OUTSIDE, is_tag

logger = logging.getLogger(__name__)

SUFFIXES = (".conll", ".iob", ".iob2", ".bio", ".bmes", ".ner", ".train", ".dev", ".test", ".testa", ".testb")
WORDS_COLUMN, TAGS_COLUMN = "tokens", "tags"
_NAMES_IN_A_HEADER = ("tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags")
_MOST_LINES_NAMED = 20
_LINES_TO_SNIFF = 5000


class _Line(NamedTuple):
    number: int
    text: str
    cells: list[str]


class _Layout(NamedTuple):
    width: int
    word_at: int
    tag_at: int | None
    has_prefixes: bool
    tag_columns: int = 0

    def fault(self, line: _Line) -> str | None:
        # Tabs leave no doubt where a cell ends, so only there may lines differ in their further columns.
        is_ragged = "\t" in line.text and self.tag_at is not None and len(line.cells) > max(self.word_at, self.tag_at)
        if len(line.cells) != self.width and (not is_ragged or any(map(is_tag, line.cells[self.width :]))):
            return f"{count(len(line.cells), 'column')}, where most lines have {self.width}"
        if self.tag_at is None:
            return None
        tag = line.cells[self.tag_at]
        is_fine = is_tag(tag) if self.has_prefixes else bool(tag)
        return None if is_fine else f"{tag[:40]!r} is not a tag such as O, B-PER or I-PER"

    def is_comment(self, line: _Line, opens_sentence: bool) -> bool:
        """A hashtag is a word, and so is a # with a tag."""
        if not line.text.startswith("#"):
            return False
        if _is_remark(line) and opens_sentence and not self.has_prefixes:
            return self.tag_at is None or line.cells[self.tag_at :] != [OUTSIDE]
        is_hashtag = re.fullmatch(r"#\w+", line.cells[0]) and len(line.cells) <= self.width
        return bool(self.fault(line)) and not is_hashtag and (opens_sentence or _is_remark(line))


def looks_like_conll(text: str) -> bool:
    """For a file whose name does not say. A table has a header, and seldom a blank line, or an O beside a B-PER."""
    lines = list(islice(_lines(text[:1_000_000].strip()), _LINES_TO_SNIFF))
    has_breaks, tag_at = any(not line.cells for line in lines), _layout(lines).tag_at
    words = [line.cells for line in lines if line.cells and not _is_remark(line)]
    if tag_at is None:
        is_header = not words or re.search(r"\w[,;|]", words[0][0]) or find_column(words[0], TEXT, {})
        return has_breaks and not is_header and all(len(cells) == 1 for cells in words)
    tags = {cells[tag_at] for cells in words if len(cells) > tag_at}
    if any(" " in tag and all(map(is_tag, tag.split())) for tag in tags):  # A sentence a row.
        return False
    return has_breaks + (OUTSIDE in tags) + any(is_tag(tag) and "-" in tag for tag in tags) >= 2


def conll_sentences(name: str, text: str) -> dict[int, dict[str, list[str]]]:
    """Each sentence under its first line's number: `tokens`, any `tags`, and others such as `column_2`."""
    lines = list(_lines(text))
    layout = _layout(lines)
    names = [f"column_{i + 1}" for i in range(layout.width)]
    names[layout.word_at] = WORDS_COLUMN
    if layout.tag_at is not None:
        names[layout.tag_at] = TAGS_COLUMN
        if layout.tag_columns > 1:
            logger.warning(
                f"{name} has {layout.tag_columns} columns of tags, and column {layout.tag_at + 1} is taken. "
                "--tags_column column_N takes another."
            )
        first = next(line for line in lines if line.cells and not _is_remark(line))
        if "".join(first.cells[layout.tag_at : layout.tag_at + 1]).lower() in _NAMES_IN_A_HEADER:
            lines.remove(first)
    sentences, faults = {}, []
    for is_filled, block in groupby(lines, lambda line: bool(line.cells)):
        words: list[_Line] = []
        for line in block if is_filled else ():
            if layout.is_comment(line, not words):
                continue
            if fault := layout.fault(line):
                faults.append(f"{name}, line {line.number}: {fault}.")
            else:
                words.append(line)
        if words:
            cells = ([*line.cells, *[""] * layout.width] for line in words)
            sentences[words[0].number] = dict(zip(names, map(list, zip(*cells, strict=False)), strict=False))
    if faults:
        more = [f"And {len(faults) - _MOST_LINES_NAMED:,} more."] if len(faults) > _MOST_LINES_NAMED else []
        raise DataError("\n".join([*faults[:_MOST_LINES_NAMED], *more]))
    return sentences


def conll_lines(row: Sequence[Any], words: list[str], tags: list[str]) -> str:
    """One sentence. A row of words keeps its columns that have a cell a word; `tags` come last, for conlleval."""
    own = [list(cell) for cell in map(unflattened, row) if is_list(cell) and len(cell) == len(words)]
    lines = zip(*(own if words in own else [words]), tags, strict=True)
    return "".join("\t".join(map(_cell, line)) + "\n" for line in lines) + "\n"


def _cell(value: Any) -> str:
    """One that would read as no cell, or as several, is mended with `_`."""
    return re.sub(r"[\t\r\n]", "_", str(value)) if str(value).strip() else "_"


def _lines(text: str) -> Iterator[_Line]:
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        line = line.rstrip()
        cells = [cell.strip(" ") for cell in line.split("\t")] if "\t" in line else re.findall(r"[^ ]+", line)
        if len(cells) > 2 and "\t\t" in line:  # Tabs that only line the columns up.
            cells = [cells[0], *filter(None, cells[1:])]
        yield _Line(number, line, [] if "-DOCSTART-" in cells[:2] else cells)


def _is_remark(line: _Line) -> bool:
    return line.text.startswith("# ")


def _layout(lines: Sequence[_Line]) -> _Layout:
    """Of several columns of tags the last is taken, as in CoNLL-2003; or after a word's number the first."""
    filled = [line for line in lines if line.cells and not line.text.startswith("#")]
    if not filled:
        return _Layout(1, 0, None, False)
    width = Counter(len(line.cells) for line in filled).most_common(1)[0][0]
    columns = list(zip(*(line.cells[:width] for line in filled if len(line.cells) >= width), strict=True))

    def holds_tags(column: Sequence[str]) -> bool:
        return width > 1 and sum(is_tag(cell.upper()) for cell in column) >= len(column) / 2

    tagged = [i for i, column in enumerate(columns) if holds_tags(column)]
    if not tagged and width == 2:  # Bare labels, on most words.
        tagged = [i for i, column in enumerate(columns) if OUTSIDE in column][-1:]
    is_numbered = width > 1 and tagged != [1] and all(map(str.isdecimal, columns[0]))
    if not tagged:
        return _Layout(width, int(is_numbered), None, False)
    tag_at = tagged[0] if is_numbered else tagged[-1]
    word_at = min((i for i in range(int(is_numbered), width) if i != tag_at), key=tagged.__contains__)
    labelled = [tag for tag in columns[tag_at] if tag != OUTSIDE]
    has_prefixes = sum(is_tag(tag.upper()) for tag in labelled) >= len(labelled) / 2
    return _Layout(width, word_at, tag_at, has_prefixes, len(tagged))
