"""The fields of a row, and each row's labelled spans, from tags or from character offsets."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hf_spans.data.cells import is_blank, is_list, is_missing, named, unflattened, whole_number
from hf_spans.data.columns import Role
from hf_spans.data.labels import match_label
from hf_spans.data.limits import LONGEST_TEXT, TOO_LONG
from hf_spans.data.problems import DataError, RowFault, RowProblems, count
from hf_spans.data.rows import Examples, Row, encodable
from hf_spans.data.table import Table
from hf_spans.tasks.tagging.words import as_characters, as_runs, covering, from_words, placed
from hf_spans.text.spans import Span
from hf_spans.text.tags import OUTSIDE, Labelled, is_tag, runs_of, span_labels
from hf_spans.text.words import word_spans

logger = logging.getLogger(__name__)

WORDS = Role("words", ("tokens", "words"), is_nested=True)
TAGS = Role("tags", ("tags", "ner_tags", "labels", "label", "ner", "slots"), is_nested=True)
SPANS = Role("spans", ("spans", "entities", "labels", "label"), is_nested=True)
ONE_SPAN = Role("start", ("start_offset",)), Role("end", ("end_offset",)), Role("label", ("type", "entity", "tag"))
_FEWEST_ROWS_TO_SUSPECT, _FEWEST_CUTS_TO_SUSPECT = 20, 2
_COUNT_SO = "Count from 0, and end after the last character"
_SLIP = re.compile(r"|o|[BI]_.+|[bi][-_].+")  # It would otherwise pass as a bare label.


def words_in(cell: Any) -> list[str] | None:
    """A list, also as a CSV spells one, or a string of words between spaces. None for anything else."""
    items = _items(cell)
    return items if items is not None and all(isinstance(each, str) for each in items) else None


def read_words(rows: list[Row], column: str, problems: RowProblems) -> None:
    for row in rows:
        if (words := words_in(row["words"])) is None:
            problems.add(row["row"], f"{column!r} is not a list of strings", 'Write it as ["news", "about", "Obama"]')
        elif sum(map(len, words)) + len(words) > LONGEST_TEXT:
            problems.add(row["row"], f"{column!r} {TOO_LONG}", "Split it")
            words = []
        row |= from_words(list(map(encodable, words or [])))


def without_refused_rows(table: Table) -> Table:
    """Those that an annotator turned down in Prodigy."""
    frame = table.frame
    if "answer" in frame and (is_refused := frame["answer"].map(str).isin(["reject", "ignore"])).any():
        logger.warning(f"{table.name}: leaving out {count(is_refused.sum(), 'row')} marked reject or ignore.")
        frame = frame[~is_refused]
    return replace(table, frame=frame)


def find_labels(rows: Sequence[Row]) -> list[str]:
    labels: set[str] = set()
    for row in rows:
        try:
            labels |= {span.label for span in _spans_of(row, [], has_prefixes=False)}
        except RowFault:
            continue  # It is reported when the rows are checked.
    return sorted(labels)


def check_targets(examples: Examples, problems: RowProblems, teaches: bool) -> dict[str, int]:
    """Give each row its `spans`, and count what a tagger cannot learn as it is given."""
    rows, labels = examples.rows, span_labels(examples.labels)
    if teaches and len(rows) >= _FEWEST_ROWS_TO_SUSPECT and all(len(row.get("words", ())) == 1 for row in rows):
        raise DataError(f"{examples.name} has one word a row. Give a sentence a row, or save it as CoNLL columns.")
    tags = [tag for row in rows for tag in _items(row.get("tags")) or () if isinstance(tag, str) and tag != OUTSIDE]
    has_prefixes = sum(map(is_tag, tags)) > len(tags) / 2
    counts: Counter[str] = Counter()
    unknown: Counter[str] = Counter()
    for row in rows:
        try:
            spans = _spans_of(row, examples.labels, has_prefixes)
        except RowFault as fault:
            problems.add(row["row"], *fault.args)
            spans = []
        row.pop("tags", None)
        row["spans"] = sorted({span._replace(label=match_label(span.label, labels) or span.label) for span in spans})
        for label in (span.label for span in row["spans"] if span.label not in labels):
            unknown[label] += 1
            if teaches:
                problems.add(row["row"], f"{label!r} is an unknown label", f"Use one of {', '.join(labels)}")
        counts["spans"] += len(row["spans"])
        if "words" not in row:
            words = word_spans(row["text"])
            counts["spans_that_cut_a_word"] += sum(
                as_characters(covering(own, words), words) != own for own in row["spans"]
            )
            counts["overlapping_spans"] += len(row["spans"]) - len(as_runs(row["spans"], words))
    if counts["spans_that_cut_a_word"] > max(counts["spans"] / 2, _FEWEST_CUTS_TO_SUSPECT):
        raise DataError(f"{examples.name}: most spans cut a word. {_COUNT_SO}.")
    if teaches and not counts["spans"] and not problems.row_numbers:
        raise DataError(f"{examples.name} has no labelled span, so there is nothing to learn.")
    if unknown and not teaches:
        logger.warning(f"{examples.name}: the model has no label {', '.join(unknown)}, so those spans count as missed.")
        counts["spans_with_unknown_labels"] = unknown.total()
    return dict(counts)


def join_spans(rows: Sequence[Row]) -> list[Row]:
    """Rows that each give one span of a text become one, or each would teach that the others' spans are none."""
    joined: dict[str, Row] = {}
    for row in rows:
        first = joined.setdefault(row["text"], row)
        first["spans"] = sorted({*first["spans"], *row["spans"]})
    return list(joined.values())


def _items(cell: Any) -> list[Any] | None:
    cell = unflattened(cell)
    return list(cell) if is_list(cell) else cell.split() if isinstance(cell, str) else None


def _spans_of(row: Row, labels: Sequence[str], has_prefixes: bool) -> list[Labelled]:
    if "words" not in row:
        if "spans" not in row:
            cells = [row[role.name] for role in ONE_SPAN]
            return [] if all(map(is_blank, cells)) else [_span(cells, row["text"])]
        entries = [] if is_blank(row["spans"]) else unflattened(row["spans"])
        if not is_list(entries):
            raise RowFault("the spans are not a list", 'Write them as [{"start": 0, "end": 4, "label": "PER"}]')
        return [_span(entry, row["text"]) for entry in entries]
    tags = named(_items(row["tags"]) or [], labels if OUTSIDE in labels else [])
    if len(tags) != len(row["words"]):
        raise RowFault("the words and the tags differ in number", "Give one tag a word")
    if numbers := [tag for tag in tags if whole_number(tag) is not None]:
        raise RowFault(
            f"the tag {max(numbers, key=float)} has no name", "Name all numbers from 0, as in --labels O B-PER I-PER"
        )
    for tag in tags:
        if not isinstance(tag, str) or _SLIP.fullmatch(tag.strip()) or (has_prefixes and not is_tag(tag.strip())):
            raise RowFault(f"{tag!r} is not a tag", "Write O, or a label with its prefix, such as B-PER")
    words = placed(row["words"])
    return [as_characters(run, words) for run in runs_of([tag.strip() for tag in tags])]


def _span(entry: Any, text: str) -> Labelled:
    """From `[start, end, label]`, or from an object as doccano, Prodigy and Label Studio write one."""
    quote = None
    if isinstance(entry, Mapping):
        quote = entry.get("text")
        keys = ("start", "start_offset"), ("end", "end_offset"), ("label", "labels", "type", "entity")
        entry = [next((entry[key] for key in own if not is_missing(entry.get(key))), None) for own in keys]
    fields: Any = entry if is_list(entry) and len(entry) == 3 else (None, None, None)
    start, end = map(whole_number, fields[:2])
    label = fields[2][0] if is_list(fields[2]) and len(fields[2]) == 1 else fields[2]
    if start is None or end is None or not isinstance(label, str) or label.strip() in ("", OUTSIDE):
        raise RowFault("a span lacks its start, end or one label", 'Write it as {"start": 0, "end": 4, "label": "PER"}')
    if isinstance(quote, str) and text[start:end].strip() != encodable(quote).strip():
        # Tools that run in a browser count an emoji as two characters.
        units = text.encode("utf-16-le")
        start, end = (len(units[: 2 * max(at, 0)].decode("utf-16-le", "ignore")) for at in (start, end))
        if text[start:end].strip() != quote.strip():
            raise RowFault("a span's text is not at its offsets", _COUNT_SO)
    if not 0 <= start < end <= len(text) or not text[start:end].strip():
        raise RowFault("a span is empty, or lies outside its text", _COUNT_SO)
    return Labelled(*Span(start, end).trimmed(text), label.strip())
