"""From a labelled file to a saved, scored model."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from hf_spans.core.examples import load_rows
from hf_spans.core.pipeline import Decodings, Result
from hf_spans.core.publishing import save
from hf_spans.core.registry import get_task
from hf_spans.data.reading import read_table
from hf_spans.data.rows import Examples, Row
from hf_spans.data.saving import discard, naming_a_full_disk, write_file, write_json
from hf_spans.data.writing import write_table
from hf_spans.hub.cards import Score, write_card
from hf_spans.hub.uploads import open_repository, saying_how_to_retry
from hf_spans.registration import register
from hf_spans.reports.tables import print_scores
from hf_spans.training.arguments import SpanTrainingArguments, hub_settings, repo_id_of
from hf_spans.training.folder import read_json
from hf_spans.training.processes import decode_all, map_rows, say, wait_for_everyone
from hf_spans.training.run import Run
from hf_spans.training.tuning import FEWEST_ROWS, enough_to_fit, tune
from hf_spans.workflows.evaluation import summarise
from hf_spans.workflows.loading import load_pipeline
from hf_spans.workflows.planning import plan_run

Rule = Callable[[Row, Result], Result]
_OUT_OF_FOLD = "out_of_fold.jsonl"
_CALIBRATION = "calibration.json"


@dataclass
class TrainedModel:
    """What `train` returns: the saved model's pipeline, the content of metrics.json, and the results it scored."""

    pipeline: Any
    metrics: dict[str, Any]
    rules: Mapping[str, Rule]
    args: SpanTrainingArguments
    eval_results: Decodings = field(default_factory=dict, repr=False)

    def decode(self, rows: Sequence[Row]) -> Decodings:
        """The results for rows from `load_rows`, under the name of each decoding and rule."""
        return _with_rules(rows, decode_all(self.pipeline, rows, self.args), self.rules)


def train(
    task: str,
    data: Any,
    args: SpanTrainingArguments | str | Path,
    *,
    eval_data: Any = None,
    encoder: str | Sequence[str] | None = None,
    folds: int = 1,
    held_out: float | None = None,
    bags: int = 1,
    prepare: Callable[[list[Row]], list[Row]] = list,
    rules: Mapping[str, Rule] | None = None,
    headline: str | None = None,
    overwrite_output_dir: bool = False,
    callbacks: Sequence[Any] = (),
    encoder_settings: Mapping[str, Any] | None = None,
    combine: str = "mean",
    **model_settings: Any,
) -> TrainedModel:
    """Train, save and score a model. Called again, it carries on from its finished folds and last checkpoint.

    Args:
        data, eval_data: Anything that `load_rows` reads, or its result.
        args: The training arguments, or just the output folder.
        encoder: A Hub id, a folder or one of ours. Several take the folds in turn. By default, one that suits the rows.
        folds: 1 trains one model. More cross-validate, and save all the folds' models as one.
        held_out: With one fold, the share of the rows to tune on and, without `eval_data`, to score on.
        bags: With one fold, train so many models, each on its own draw of the rows, and save them as one.
        prepare: Changes a fold's training rows before an encoder sees them, for example to repair labels. Scores
            and later stages use the rows as given.
        rules: More decodings to score, by name: each takes a row and its default result, and gives another result.
        headline: The decoding or rule that metrics.json calls `score`. By default, the pipeline's default.
        encoder_settings: For one of our encoders: fields of its config, and `word_vectors`, a file.
        combine: How the folds' models answer as one: by `mean` or by `vote`.
        model_settings: Fields of the model's config, such as `lowercase=True`.

    ```python
    trained = train("span-extraction", "train.csv", "runs/mine", eval_data="valid.csv")
    trained.pipeline({"text": "the DS version sucks", "query": "negative"})
    ```
    """
    register()
    args = SpanTrainingArguments.of(args)
    examples = load_rows(task, data)
    eval_examples = None if eval_data is None else load_rows(task, eval_data, "evaluate", like=examples)
    run = plan_run(
        get_task(task),
        examples,
        eval_examples,
        args,
        encoder,
        folds,
        prepare,
        model_settings,
        callbacks,
        encoder_settings or {},
        combine,
        held_out,
        bags,
    )
    names = [*run.task.pipeline.decodings, *(rules or {})]
    if headline is not None and headline not in names:
        raise ValueError(f"headline={headline!r} is not one of {', '.join(names)}.")

    run.folder.check(overwrite_output_dir)
    if args.push_to_hub and args.should_save:
        open_repository(repo_id_of(args), args.hub_private_repo, args.hub_token)
    is_finished = run.folder.is_finished() and not overwrite_output_dir
    wait_for_everyone()
    started, decoded = time.perf_counter(), None
    if is_finished:
        seconds = (read_json(run.folder.path / "metrics.json") or {}).get("training_seconds")
        say(args, f"{args.output_dir} already holds this run's model, so nothing is trained.")
    else:
        with naming_a_full_disk(args.output_dir):
            decoded = _train_and_save(run)
        seconds = round(time.perf_counter() - started, 1)

    trained = TrainedModel(load_pipeline(run.folder.path, device=args.device), {}, rules or {}, args)
    trained.eval_results = (
        _with_rules(run.eval_rows, decoded, trained.rules) if decoded else trained.decode(run.eval_rows)
    )
    trained.metrics = _metrics(run, trained, headline or names[0], eval_examples) | {"training_seconds": seconds}
    if args.should_save:
        write_json(trained.metrics, run.folder.path / "metrics.json")
        discard(run.folder.unfinished)  # A run that was stopped while it tidied up leaves that.
        _save_scores(trained, run.folder.path)
        print_scores(trained.metrics)
    say(args, f'Load the model with pipeline("{task}", model="{args.output_dir}").')
    wait_for_everyone()
    if args.push_to_hub and args.should_save:
        retry = "`hf-spans push FOLDER HUB_ID` uploads it."
        with saying_how_to_retry(args.output_dir, retry):
            commit = trained.pipeline.push_to_hub(repo_id_of(args), **hub_settings(args))
        say(args, f"Pushed to {commit.repo_url}.")
    return trained


def _save_scores(trained: TrainedModel, folder: Path) -> None:
    """Into the config and the card. A recipe's rules are no part of the model, so their scores are left out."""
    model, metrics = trained.pipeline.model, trained.metrics
    results = [
        Score(name, own["dataset"], own["rows"], decoding, own["scores"][decoding])
        for name, own in metrics["splits"].items()
        for decoding in trained.pipeline.decodings
    ]
    calibration = {name: value for name, value in metrics["calibration"].items() if name != "settings"}
    model.keep_scores({"metric": metrics["metric"], "results": results, "calibration": calibration} if results else {})
    write_file(model.config.to_json_string(), folder / "config.json")
    write_card(model.card(), folder)


def _train_and_save(run: Run) -> Decodings | None:
    """Where calibration has read all the rows to score, returns their results, so that none is read twice."""
    if run.args.should_save:
        run.folder.open()
    wait_for_everyone()
    held_out = _held_out(run)
    if run.folds > 1:
        model, tokenizer, outputs = run.task.train_on_folds(run)
    else:
        model, tokenizer = run.train_without_folds()
    model = model if run.args.adapter_only else model.merged()
    pipeline = run.task.pipeline(model, tokenizer, task=run.task.name, device=run.args.device)
    rows = held_out or enough_to_fit(run.eval_rows)
    if run.folds == 1:
        outputs = map_rows(pipeline.outputs, rows, "calibrating", run.args)
    may_change_answers = bool(held_out) and run.task.tuned_setting not in run.model_settings
    calibration, decodings = tune(run.task, pipeline, rows, outputs, may_change_answers)
    if not calibration:
        say(run.args, f"Scores are not calibrated: that takes {FEWEST_ROWS} rows that were not trained on.")
    wait_for_everyone()
    if run.args.should_save:
        save(model, tokenizer, run.folder.staging)
        keys = {"id": [row["id"] for row in held_out], "fold": [fold + 1 for fold in run.fold_of if fold is not None]}
        if held_out:
            write_table(pd.DataFrame(keys | decodings), run.folder.staging / _OUT_OF_FOLD)
        write_json(calibration, run.folder.staging / _CALIBRATION)
        run.folder.finish()
    wait_for_everyone()
    return {name: pipeline.decode(outputs, name) for name in pipeline.decodings} if rows is run.eval_rows else None


def _held_out(run: Run) -> list[Row]:
    return [row for row, fold in zip(run.examples.rows, run.fold_of, strict=True) if fold is not None]


def _with_rules(rows: Sequence[Row], decodings: Decodings, rules: Mapping[str, Rule]) -> Decodings:
    default = next(iter(decodings.values()))
    return decodings | {name: list(map(rule, rows, default)) for name, rule in rules.items()}


def _metrics(run: Run, trained: TrainedModel, headline: str, eval_examples: Examples | None) -> dict[str, Any]:
    metric = run.task.metric(trained.pipeline.settings, run.examples.columns)
    summary_of = partial(summarise, run.task, metric, trained.pipeline.settings)
    splits: dict[str, Any] = {}
    if eval_examples and run.eval_rows:
        splits["eval_data"] = summary_of(run.eval_rows, trained.eval_results) | {"dataset": eval_examples.hub_id}
    if (rows := _held_out(run)) and (run.folder.path / _OUT_OF_FOLD).exists() and not run.stops_on_held_out():
        saved = read_table(run.folder.path / _OUT_OF_FOLD).frame
        decodings = {name: saved[name].tolist() for name in run.task.pipeline.decodings}
        summary = summary_of(rows, _with_rules(rows, decodings, trained.rules), folds=saved["fold"].tolist())
        splits["out_of_fold" if run.folds > 1 else "held_out"] = summary | {"dataset": run.examples.hub_id}
    scored_on = next(iter(splits), None)
    calibration = read_json(run.folder.path / _CALIBRATION) or {}
    if calibration and not rows:  # The temperature has seen these rows, so only the cross-fitted figure may stand.
        splits.get("eval_data", {}).get("details", {}).pop("calibration_error", None)
    return {
        "score": splits[scored_on]["scores"][headline] if scored_on else None,
        "metric": metric,
        "decoding": headline,
        "scored_on": scored_on,
        "splits": splits,
        "calibration": calibration,
        "data": {"rows": len(run.examples.rows), **run.examples.counts},
    }
