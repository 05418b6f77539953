"""A large model or an ensemble teaches a small one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from hf_spans.core.chunks import chunks_of
from hf_spans.core.examples import load_rows
from hf_spans.core.registry import get_task
from hf_spans.data.columns import find_column
from hf_spans.data.files import layout_in
from hf_spans.data.problems import DataError, count
from hf_spans.data.reading import read_table
from hf_spans.data.rows import Examples, Row, has_text, texts_of
from hf_spans.data.saving import discard, write_json
from hf_spans.encoders.defaults import pretrained_for
from hf_spans.training.arguments import SpanTrainingArguments
from hf_spans.training.folder import read_json
from hf_spans.training.processes import map_rows, say, shared_results, wait_for_everyone
from hf_spans.workflows.comparing import compare, in_words
from hf_spans.workflows.loading import load_pipeline, rows_for
from hf_spans.workflows.planning import unseen_rows
from hf_spans.workflows.training import TrainedModel, train

_LESSONS = "unfinished-lessons"  # Kept until the end, so that a run which carries on learns from the same.


def distill(
    teacher: Any,
    args: SpanTrainingArguments | str | Path,
    *,
    data: Any = None,
    unlabelled: Any = None,
    eval_data: Any = None,
    prepare: Callable[[list[Row]], list[Row]] = list,
    reading: dict[str, Any] | None = None,
    **options: Any,
) -> TrainedModel:
    """Train a student on a teacher's probabilities. Called again, it carries on.

    Half of each row's target is those probabilities. The other half is its label, or without one the teacher's answer.

    Args:
        teacher: A folder, a Hub id or a pipeline. Its tokenizers need not be the student's.
        data, unlabelled: Rows with labels, and rows or strings without. Give either or both.
        eval_data: Labelled rows that neither model has learned from. Only they give a score.
        prepare: Changes the rows of `data` before the teacher sees them.
        reading: Options of `load_rows`.
        options: Those of `train`, such as `encoder`, which is by default a small one.
    """
    args = SpanTrainingArguments.of(args)
    _check(args, data, unlabelled, options)
    pipeline, reading = load_pipeline(teacher, device=args.device), reading or {}
    task, settings = get_task(pipeline.task), pipeline.settings
    labelled = None if data is None else load_rows(task.name, data, like=settings, **reading)
    scored = None if eval_data is None else rows_for(pipeline, eval_data, "evaluate", **reading)
    further = None if unlabelled is None else _unlabelled(pipeline, unlabelled, reading)
    rows = prepare(list(labelled.rows)) if labelled else []
    rows += _new_rows(further.rows, rows, scored.rows if scored else [], pipeline.label_role) if further else []
    if not rows:
        raise DataError("Every unlabelled text is empty, or is in --eval_data.")

    say(args, f"The teacher reads {count(len(rows), 'row')}.")
    by_chunk = shared_results(
        pipeline, chunks_of(rows), len(rows), args, Path(args.output_dir, _LESSONS), partial(task.lessons, pipeline)
    )
    lessons = chain.from_iterable(by_chunk)
    source: Any = labelled or further
    examples = replace(source, rows=[task.taught(*each) for each in zip(rows, lessons, strict=True)], counts={})
    examples.name = " and ".join(each.name for each in (labelled, further) if each)
    examples.columns = settings.columns or examples.columns
    configs = getattr(pipeline.model, "members", [pipeline.model])[0].config, settings
    inherited = {name: getattr(each, name) for each in configs for name in task.inherited if hasattr(each, name)}
    options = inherited | {"encoder": pretrained_for(rows, "cpu")} | options | {"held_out": 0}
    trained = train(task.name, examples, args, eval_data=scored, **options)

    if scored and (unseen := unseen_rows(scored, examples)):
        by_model = (
            next(iter(trained.eval_results.values())),
            map_rows(pipeline.default_results, unseen, "scoring", args),
        )
        trained.metrics["teacher"] = compare(task, trained.metrics["metric"], unseen, *by_model)
        say(args, in_words(trained.metrics["teacher"], "The student", "its teacher"))
    if args.should_save:
        write_json(trained.metrics, Path(args.output_dir, "metrics.json"))
        discard(Path(args.output_dir, _LESSONS))
    wait_for_everyone()
    return trained


def _check(args: SpanTrainingArguments, data: Any, unlabelled: Any, options: dict[str, Any]) -> None:
    if data is None and unlabelled is None:
        raise DataError("The student needs rows to learn from: --data, --unlabelled or both.")
    if options.get("folds", 1) > 1 or options.get("held_out"):
        raise DataError("The teacher may know any row of --data, so none is held out. Score with --eval_data.")
    earlier = read_json(Path(args.output_dir, "config.json"))
    if earlier and not earlier.get("trained_on", {}).get("is_taught") and not options.get("overwrite_output_dir"):
        raise DataError(f"{args.output_dir} holds another model. Choose another, or pass --overwrite_output_dir.")


def _unlabelled(pipeline: Any, source: Any, reading: dict[str, Any]) -> Examples:
    """Where the teacher takes a label beside the text and the rows have none, each text is asked with every label."""
    if isinstance(source, Examples):
        return source
    table, settings = read_table(source, purpose="train", **layout_in(reading)), pipeline.settings
    chosen = {role: name for role, name in reading.get("columns", {}).items() if name in table.frame}
    for role in pipeline.roles:
        is_absent = role.name not in chosen and not find_column(table.frame, role, settings.columns)
        if role.name == pipeline.label_role and settings.labels and is_absent:
            frame = table.frame.assign(**{role.name: [settings.labels] * len(table.frame)}).explode(role.name)
            table = replace(table, frame=frame)
    return rows_for(pipeline, table, "predict", **reading | {"columns": chosen})


def _new_rows(rows: Sequence[Row], labelled: Sequence[Row], scored: Sequence[Row], label_role: str) -> list[Row]:
    """Each input once, less those that have a label, and any text that is scored."""
    known, kept_apart = {(row.get(label_role), *texts_of(row)) for row in labelled}, set(map(texts_of, scored))
    distinct = {(row.get(label_role), *texts_of(row)): row for row in rows if has_text(row)}
    return [row for key, row in distinct.items() if key not in known and texts_of(row) not in kept_apart]
