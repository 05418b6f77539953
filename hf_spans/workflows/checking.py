"""A look at a labelled file before any training."""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from transformers import AutoTokenizer

from hf_spans.core.configuration import EncoderHeadConfig
from hf_spans.core.examples import load_rows
from hf_spans.core.registry import TASK_PACKAGES, get_task
from hf_spans.core.statistics import spread, text_length
from hf_spans.core.task import Task
from hf_spans.core.tokenizing import WindowTokenizer
from hf_spans.data.files import layout_in
from hf_spans.data.problems import DataError, collected_warnings, count, list_rows, some
from hf_spans.data.reading import read_table
from hf_spans.data.remote import is_url, without_secrets
from hf_spans.data.rows import TEXT_ROLES, Examples, Row, texts_of
from hf_spans.data.table import Table
from hf_spans.encoders.creation import ENCODERS
from hf_spans.registration import register
from hf_spans.reports.data_report import DataReport, LabelFigures, Lengths
from hf_spans.text.spans import Span, WordEdges

_ROWS_TO_GUESS_BY = 500
_ROWS_A_CHUNK = 500
_BINS = 20
_MOST_ROWS_NAMED = 8
_MEANINGS = {
    "duplicates": "the same input as an earlier row. They will share a fold",
    "conflicts": "the same input as an earlier row, and other labels",
    "in_eval_data": "a text that the evaluation file has too. It will be left out of the score",
    "cut_words": "a span that cuts a word. By default, results are whole words",
    "unreachable": "a span that no result can match: it overlaps another, or its edges are not the tokenizer's",
    "several_windows": "more tokens than one window. They are read in several, which takes longer",
}


def check(
    data: Any, task: str | None = None, *, eval_data: Any = None, encoder: str | None = None, **reading: Any
) -> DataReport:
    """What `train` would make of a file. `.print()` shows the report, and `.save(path)` writes it as a page.

    The task is by default the one that the columns suit, and `encoder` the one that `train` would choose; only its
    tokenizer is loaded. `reading` takes the options of `load_rows`. Bad rows are reported and passed over.
    """
    register()
    reading |= {"skip_bad_rows": True}
    with collected_warnings() as said:
        table = read_table(data, purpose="train", **layout_in(reading))
        suited = [task] if task else _suited_tasks(table, reading)
        examples = load_rows(suited[0], table, **reading)
        other = None if eval_data is None else load_rows(suited[0], eval_data, "evaluate", like=examples, **reading)
        findings = [record.getMessage() for record in said]
    definition, rows = get_task(suited[0]), examples.rows
    found = _repeats(definition, examples, other) | {"cut_words": [row for row in rows if _cuts(definition, row)]}
    tokenizer = encoder or definition.default_encoder(examples, "cpu")
    try:
        found |= {} if tokenizer in ENCODERS else _by_tokens(definition, rows, tokenizer)
    except OSError:
        if encoder:
            raise
        findings.append(f"Tokens were not checked, since the tokenizer of {tokenizer} did not load.")
    findings += [f"{_named(own)}: {_MEANINGS[name]}." for name, own in found.items() if own]
    if counted := examples.counted():
        findings.append(f"Counted while reading: {counted}.")
    columns = {role: name for role, name in examples.columns.items() if name in table.frame}
    if unread := [name for name in table.frame if name not in (*columns.values(), *examples.targets, *examples.labels)]:
        findings.append(f"Not read: {some(list(map(repr, unread)))}. Flags such as --id_column give a column a role.")
    also = f" It also suits --task {' and '.join(suited[1:])}." if suited[1:] else ""
    has_bad_rows = any(each.counts["skipped"] for each in filter(None, (examples, other)))
    return DataReport(
        name=examples.name,
        task=definition.name,
        summary=f"{count(len(rows), 'usable row')} for {definition.name}.{also}",
        columns=columns,
        labels=_label_figures(definition, examples),
        counts=examples.counts | {name: len(own) for name, own in found.items()},
        has_bad_rows=has_bad_rows,
        findings=findings,
        command=_command(definition, data, eval_data, encoder, reading | {"skip_bad_rows": has_bad_rows}),
    )


def _suited_tasks(table: Table, reading: Mapping[str, Any]) -> list[str]:
    """Those under which most rows are usable, the likeliest first."""
    sample = replace(table, frame=table.frame.iloc[:: 1 + len(table.frame) // _ROWS_TO_GUESS_BY])
    shares_bad, faults = {}, defaultdict(list)
    for task in map(get_task, TASK_PACKAGES):
        try:
            with collected_warnings():
                examples = load_rows(task.name, sample, **reading)
            if len(examples.targets) == 1:  # Any column of few values would pass.
                raise DataError(f"Only {examples.targets[0]!r} could be one of its {task.targets_name}.")
            if (share := examples.counts["skipped"] / len(sample.frame)) > 0.9:
                raise DataError(f"Most rows are bad. --task {task.name} lists them.")
            if not any(map(task.marks, examples.rows)):
                raise DataError("No row that can be read so has a label.")
            shares_bad[task.name] = round(share * 4), bool(examples.targets)
        except DataError as error:
            for line in str(error).splitlines():
                faults[line.strip()].append(task.name)
    if not shares_bad:
        by_sharers = sorted(faults.items(), key=lambda fault: -len(fault[1]))  # Each line once, the general ones first.
        reasons = (
            f"  As {' or '.join(tasks)}: {line}" if len(tasks) < len(TASK_PACKAGES) else f"  {line}"
            for line, tasks in by_sharers
        )
        raise DataError("\n".join([f"{table.name} suits no task.", *reasons]))
    return sorted(shares_bad, key=shares_bad.__getitem__)


def _repeats(task: Task, examples: Examples, other: Examples | None) -> dict[str, list[Row]]:
    first: dict[tuple[Any, ...], Row] = {}
    repeats = [
        (row, earlier)
        for row in examples.rows
        if (earlier := first.setdefault((row.get(task.pipeline.label_role), *texts_of(row)), row)) is not row
    ]
    scored = set(map(texts_of, other.rows if other else []))
    return {
        "duplicates": [row for row, _ in repeats],
        "conflicts": [row for row, earlier in repeats if set(task.marks(row)) != set(task.marks(earlier))],
        "in_eval_data": [row for row in examples.rows if texts_of(row) in scored],
    }


def _cuts(task: Task, row: Row) -> bool:
    return any(start < end and WordEdges(row[role]).cuts(Span(start, end)) for role, start, end, *_ in task.marks(row))


def _by_tokens(task: Task, rows: Sequence[Row], encoder: str) -> dict[str, list[Row]]:
    tokenize = WindowTokenizer(AutoTokenizer.from_pretrained(encoder), EncoderHeadConfig())
    found: dict[str, list[Row]] = {"unreachable": [], "several_windows": []}
    for first in range(0, len(rows), _ROWS_A_CHUNK):
        chunk = rows[first : first + _ROWS_A_CHUNK]
        for row, encoded in zip(chunk, tokenize(list(map(texts_of, chunk))), strict=True):
            if task.unreachable(row, {role: own.offsets for role, own in zip(TEXT_ROLES, encoded.texts, strict=False)}):
                found["unreachable"].append(row)
            if len(encoded.inputs) > 1:
                found["several_windows"].append(row)
    return found


def _named(rows: Sequence[Row]) -> str:
    numbers = list_rows(row["row"] for row in rows[:_MOST_ROWS_NAMED])
    return f"{count(len(rows), 'row')} ({numbers}{', ...' if rows[_MOST_ROWS_NAMED:] else ''})"


def _label_figures(task: Task, examples: Examples) -> list[LabelFigures]:
    texts, spans = defaultdict(list), defaultdict(list)
    for row in examples.rows:
        marks = task.marks(row, examples.labels)
        for label in dict.fromkeys(mark.label for mark in marks) or ["(none)"]:
            texts[label].append(text_length(row))
        for mark in marks:
            if mark.start < mark.end:
                spans[mark.label].append(mark.end - mark.start)
    of_texts, of_spans = _lengths(texts), _lengths(spans)
    figures = [LabelFigures(label, len(own), of_texts[label], of_spans.get(label)) for label, own in texts.items()]
    return sorted(figures, key=lambda label: -label.rows)


def _lengths(by_label: Mapping[str, list[int]]) -> dict[str, Lengths]:
    top = np.percentile([length for own in by_label.values() for length in own] or [1], 99)
    return {
        label: Lengths(**spread(own), bins=np.histogram(np.minimum(own, top), _BINS, (0, top))[0].tolist())
        for label, own in by_label.items()
    }


def _command(task: Task, data: Any, eval_data: Any, encoder: str | None, reading: Mapping[str, Any]) -> str:
    files = {"data": data, "eval_data": eval_data}
    flags = {name: own if isinstance(own, str | PathLike | None) else "FILE" for name, own in files.items()}
    flags = {name: without_secrets(str(own)) if is_url(own) else own for name, own in flags.items()}
    flags |= {"encoder": encoder, **layout_in(reading), "column_names": None}
    flags |= {f"{role}_column": name for role, name in (reading.get("columns") or {}).items()}
    words = [word for name, value in flags.items() if value for word in (f"--{name}", str(value))]
    lists = {"labels": "labels", "column_names": "column_names", "targets": task.targets_name}
    words += [
        word for name, flag in lists.items() if flag and reading.get(name) for word in (f"--{flag}", *reading[name])
    ]
    words += ["--skip_bad_rows"] if reading["skip_bad_rows"] else []
    return shlex.join(["hf-spans", "train", task.name, *words, "--output_dir", "runs/mine"])
