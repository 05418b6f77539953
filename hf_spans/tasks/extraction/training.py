"""Training both stages over folds."""

from typing import Any

from hf_spans.data.rows import Row
from hf_spans.tasks.extraction.boundaries import Boundaries
from hf_spans.tasks.extraction.characters import CharacterSpanModel, alphabet_of, with_boundaries
from hf_spans.tasks.extraction.configuration import CharacterSpanConfig
from hf_spans.tasks.extraction.pipeline import RowOutput
from hf_spans.tasks.extraction.two_stage import TwoStageSpanModel
from hf_spans.training.arguments import enough_epochs
from hf_spans.training.run import Run

_BATCH_SIZE, _LEARNING_RATE, _EPOCHS = 128, 4e-3, 5


def train_two_stages(run: Run) -> tuple[TwoStageSpanModel, Any, list[RowOutput]]:
    """Stage 2 learns from stage 1's out-of-fold probabilities, and from the labels as they were given.

    On its own training rows stage 1 is nearly always right, so a stage 2 trained on those would only learn to copy.
    """
    rows = run.examples.rows
    members = [run.train_member(fold) for fold in range(run.folds)]
    stage_one = run.out_of_fold("stage 1", rows, members, _boundaries)

    stage_one_models, tokenizers = zip(*members, strict=True)
    if "second_text" in run.examples.columns:  # Stage 2 reads one text.
        model = TwoStageSpanModel.from_members(stage_one_models, tokenizers, combine=run.combine)
        return model, tokenizers[0], list(map(RowOutput, rows, stage_one))

    refined = with_boundaries(rows, stage_one)
    config = CharacterSpanConfig(alphabet=alphabet_of(row["text"] for row in rows), labels=run.examples.labels)
    characters = [_train_characters(run, fold, config, run.outside(fold, refined)) for fold in range(run.folds)]
    stage_two = run.out_of_fold("stage 2", refined, characters, _boundaries)
    model = TwoStageSpanModel.from_stages(
        stage_one_models, tokenizers, [each for each, _ in characters], combine=run.combine
    )
    return model, tokenizers[0], list(map(RowOutput, rows, stage_one, stage_two))


def _boundaries(model: Any, tokenizer: Any, rows: list[Row]) -> list[list[Boundaries]]:
    return model.processor(tokenizer).readings(model, rows)


def _train_characters(run: Run, fold: int, config: CharacterSpanConfig, rows: list[Row]) -> tuple[Any, Any]:
    batch_size = max(1, _BATCH_SIZE // run.args.devices)
    return run.fit(
        f"stage-2-fold-{fold + 1}",
        lambda: (CharacterSpanModel(config), None),
        rows,
        seed=run.args.seed + fold,
        per_device_train_batch_size=batch_size,
        layer_decay=None,
        gradient_accumulation_steps=1,
        gradient_checkpointing=False,
        activation_checkpointing=False,
        learning_rate=_LEARNING_RATE,
        head_learning_rate=None,
        num_train_epochs=enough_epochs(100, len(rows) / _BATCH_SIZE, fewest=_EPOCHS, most=40),
    )
