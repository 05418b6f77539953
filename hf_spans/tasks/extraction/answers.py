"""A row's reference answers, from each form that files give them in.

A checked row has `answers`, and for two texts `second_answers` in step with them. Each answer is
`{"text": ..., "pieces": [Span, ...]}`, and one without pieces means that the text holds no answer.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from hf_spans.data.cells import is_blank, is_list, unflattened, whole_number
from hf_spans.data.problems import DataError, RowFault, RowProblems
from hf_spans.data.rows import Row, encodable, texts_of
from hf_spans.text.spans import Span, WordEdges, is_quoted, join_pieces, locate, locate_pieces, merge_touching

Answer = dict[str, Any]

ANSWERS_OF = {"text": "answers", "second_text": "second_answers"}
_MARKS_OF_NO_ANSWER = ("n/a", "na", "#n/a", "none", "null", "nan", "no answer", "-", "–", "—")
_ANSWER_ROLE_OF = {"text": "answer", "second_text": "second_answer"}


class _Given(NamedTuple):
    text: Any = None
    start: Any = None
    end: Any = None
    pieces: Any = None


def answer_at(text: str, *pieces: Span) -> Answer:
    """The answer that these pieces of `text` make, for a `prepare` function that moves a row's answers."""
    return {"text": join_pieces(text, pieces), "pieces": list(pieces)}


def answers_of(row: Row) -> list[list[Answer]]:
    """The references for each of the row's texts."""
    return [row[key] for key in ANSWERS_OF.values() if key in row]


def check_targets(rows: Sequence[Row], columns: Mapping[str, str], problems: RowProblems) -> dict[str, int]:
    """Replace each row's answer cells by its placed answers, or report it. Returns counts for the user."""
    counts: Counter[str] = Counter()
    for row in rows:
        cells = {"text": _Given(*(row.pop(role, None) for role in ("answer", "start", "end", "pieces")))}
        if "second_text" in row:
            cells["second_text"] = _Given(row.pop("second_answer"))
        for role, given in cells.items():
            column = columns.get(_ANSWER_ROLE_OF[role]) or columns.get("pieces") or columns["start"]
            try:
                row[ANSWERS_OF[role]] = [
                    _place(each, row[role], len(cells) == 2, counts) for each in _references(given, row[role])
                ]
            except RowFault as fault:
                cause, mend = fault.args
                problems.add(row["row"], f"{column!r} {cause}", mend.format(text=repr(columns[role])))
        if len(set(map(len, answers_of(row)))) > 1:
            problems.add(row["row"], "the two texts have different numbers of answers", "Give them in pairs")
    if counts["offsets_cut_a_word"] > max(counts.pop("by_offsets", 0) / 2, 2):
        raise DataError(
            f"{counts['offsets_cut_a_word']:,} answers' offsets cut a word, which is most of them. Count characters "
            "from 0, with the end just after the last one. If the cuts are meant, give each answer's text too."
        )
    return dict(counts)


def join_references(rows: Sequence[Row], has_ids: bool) -> list[Row]:
    """Rows that differ only in their answers become one, so that it is encoded, and scored, once."""
    joined: dict[tuple[Any, ...], Row] = {}
    for row in rows:
        first = joined.setdefault((has_ids and row["id"], row.get("query"), *texts_of(row)), row)
        if first is not row:
            for own, more in zip(answers_of(first), answers_of(row), strict=True):
                own += more
    return list(joined.values())


def _references(given: _Given, text: str) -> list[_Given]:
    if isinstance(given.text, str) and given.text.strip() not in text:
        given = _Given(*map(unflattened, given))
    return list(_unnested(given)) or [_Given()]


def _unnested(given: _Given) -> Iterator[_Given]:
    """A cell may hold a list of answers, and SQuAD's holds their offsets too."""
    cell = given.text
    if isinstance(cell, Mapping):
        if not cell.keys() & {"text", "pieces", "start"}:
            raise RowFault("has no field 'text'", 'Give an answer as text, or as {{"text": ..., "answer_start": ...}}')
        start, end = (cell.get(f"answer_{edge}", cell.get(edge)) for edge in ("start", "end"))
        yield from _unnested(_Given(cell.get("text"), start, end, cell.get("pieces")))
    elif is_list(cell):
        starts, ends = (each if is_list(each) and len(each) == len(cell) else [None] * len(cell) for each in given[1:3])
        for each in zip(cell, starts, ends, strict=True):
            yield from _unnested(_Given(*each))
    else:
        yield given


def _place(given: _Given, text: str, is_pair: bool, counts: Counter[str]) -> Answer:
    label = "" if is_blank(given.text) else encodable(str(given.text)).strip()
    if isinstance(given.text, float) and label not in text:  # pandas makes 1900.0 of 1900 beside an empty cell.
        label = label.removesuffix(".0")
    if is_quoted(label) and is_quoted(text) and label not in text:
        label = label[1:-1].strip()
    pieces = _by_offsets(given, label, text)
    if pieces is None:
        pieces = _by_text(label, text, whole_number(given.start), is_pair, counts)
    elif pieces and not label:
        counts["by_offsets"] += 1
        counts["offsets_cut_a_word"] += any(map(WordEdges(text).cuts, pieces))
    if len(pieces) != 1 and text.strip():
        counts["in_pieces" if pieces else "no_answer"] += 1
    return answer_at(text, *pieces)


def _by_offsets(given: _Given, label: str, text: str) -> list[Span] | None:
    """The pieces that the offsets mark, or None if the label must be looked for."""
    stated = given.pieces
    if is_blank(stated):
        start = whole_number(given.start)
        if is_blank(given.end) and start is not None and label:
            stated = [(start, start + len(str(given.text)))]
        else:
            stated = [] if is_blank(given.start) and is_blank(given.end) else [(given.start, given.end)]
    pieces = _valid_pieces(stated, text)
    if label and is_blank(given.pieces):
        return pieces if pieces and label == join_pieces(text, pieces) else None
    if pieces is None:
        mend = "Count characters of {text} from 0, with the end just after the last one"
        raise RowFault("does not give offsets within its text", mend)
    return pieces


def _valid_pieces(stated: Any, text: str) -> list[Span] | None:
    try:
        pairs = [(whole_number(start), whole_number(end)) for start, end in unflattened(stated)]
    except (TypeError, ValueError):
        return None
    pieces = []
    for start, end in pairs:
        if start == -1 and end in (-1, None):  # A usual mark for no answer.
            continue
        if start is None or end is None or not 0 <= start <= end <= len(text):
            return None
        pieces.append(Span(start, end).trimmed(text))
    return merge_touching(text, [piece for piece in pieces if piece.start < piece.end])


def _by_text(label: str, text: str, near: int | None, is_pair: bool, counts: Counter[str]) -> list[Span]:
    if span := locate(label, text, near or 0):
        if near is not None:
            counts["moved_from_offset"] += 1
        elif text.count(label) > 1:
            counts["repeated_in_text"] += 1
        return [span]
    # An offset promises one piece. Two texts are read leniently, since AI CUP's pieces may cut a word.
    if (pieces := locate_pieces(label, text, may_cut_words=is_pair)) and (near is None or len(pieces) == 1):
        return pieces
    if label.casefold() in _MARKS_OF_NO_ANSWER:
        raise RowFault(f"is {label!r}, which is not in its text", "If that means no answer, leave the cell empty")
    raise RowFault("is not in its text", "Copy it from {text} exactly, with the same case and spaces")


def parts_of(row: Row, result: dict[str, Any]) -> list[dict[str, Any]]:
    """What a result says of each of its row's texts."""
    return list(result.values()) if "second_text" in row else [result]
