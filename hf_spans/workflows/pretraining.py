"""Language-model training on unlabelled text, for an encoder that a task then trains further."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from datasets import Dataset
from transformers import AutoModelForMaskedLM, AutoTokenizer, DataCollatorForLanguageModeling, set_seed
from transformers.trainer import PrinterCallback

from hf_spans.core.configuration import EncoderHeadConfig
from hf_spans.core.modeling import longest_input
from hf_spans.core.publishing import save
from hf_spans.core.tokenizing import WindowTokenizer
from hf_spans.data.memos import digest
from hf_spans.data.problems import DataError, count
from hf_spans.data.saving import naming_a_full_disk, write_json
from hf_spans.data.texts import read_texts
from hf_spans.encoders.creation import ENCODERS, new_encoder
from hf_spans.encoders.mlstm import MLstmConfig, MLstmEncoder, MLstmLanguageModel
from hf_spans.registration import register
from hf_spans.training.arguments import SpanTrainingArguments
from hf_spans.training.faults import CheckedTrainer
from hf_spans.training.folder import RunFolder, last_whole_checkpoint, read_json
from hf_spans.training.processes import say, wait_for_everyone
from hf_spans.workflows.loading import load_config
from hf_spans.workflows.planning import weight_shaping

_WINDOW = 256
_HELD_OUT_PARTS, _MOST_HELD_OUT = 20, 200


def pretrain(
    data: Any,
    args: SpanTrainingArguments | str | Path,
    encoder: str,
    *,
    max_length: int | None = None,
    encoder_settings: Mapping[str, Any] | None = None,
    overwrite_output_dir: bool = False,
    **reading: Any,
) -> dict[str, float]:
    """Save a folder that serves as an `encoder`, and return the loss on held-out texts before and after.

    A Hub encoder learns to fill in masked tokens, and `mlstm` to foretell the next byte. Called again, it carries on.
    `reading` takes `text_column` and the options of `read_table`.
    """
    register()
    args = SpanTrainingArguments.of(args)
    aids = args.ema_decay, args.freeze_encoder, args.load_best_model_at_end, args.layer_decay, args.lora
    if args.push_to_hub or any(aids):
        raise DataError("Pretraining takes no --push_to_hub, and none of the aids that a task's training has.")
    texts = list(dict.fromkeys(read_texts(data, **reading)))
    settings = dict(encoder_settings or {})
    record = {"data": digest(texts), "encoder": encoder, "max_length": max_length, **settings, **weight_shaping(args)}
    folder = RunFolder(args.output_dir, record)
    folder.check(overwrite_output_dir)
    is_finished = folder.is_finished() and not overwrite_output_dir
    wait_for_everyone()
    if is_finished:
        say(args, f"{args.output_dir} already holds this run's encoder, so nothing is trained.")
        return read_json(folder.path / "metrics.json") or {}

    set_seed(args.seed)
    model, tokenizer = _language_model(encoder, texts, settings)
    length = min(max_length or _WINDOW, longest_input(model.config, tokenizer))
    held = set(range(_HELD_OUT_PARTS - 1, len(texts), max(_HELD_OUT_PARTS, len(texts) // _MOST_HELD_OUT)))
    windows, held_out = (
        _windows([text for i, text in enumerate(texts) if (i in held) == is_held], tokenizer, length)
        for is_held in (False, True)
    )
    working = folder.unfinished / "training"
    args = args.fitted(model, len(windows)).changed(output_dir=str(working), prediction_loss_only=True)
    collator = DataCollatorForLanguageModeling(tokenizer, mlm=not isinstance(model, MLstmLanguageModel))
    trainer = CheckedTrainer(model, args, collator, windows, held_out or None)
    trainer.remove_callback(PrinterCallback)
    say(
        args,
        f"{count(len(windows), 'window')}, {args.num_train_epochs:g} epochs, learning rate {args.learning_rate:g}.",
    )

    def held_out_loss(name: str) -> dict[str, float]:
        set_seed(args.seed)  # The same tokens are masked both times.
        return {name: trainer.evaluate()["eval_loss"]} if held_out else {}

    if args.should_save:
        folder.open()
    wait_for_everyone()
    metrics = held_out_loss("loss_before")
    with naming_a_full_disk(args.output_dir):
        trainer.train(resume_from_checkpoint=last_whole_checkpoint(working))
    metrics |= held_out_loss("loss_after")
    if isinstance(model, MLstmLanguageModel):
        model.config.is_pretrained = True
    if args.should_save:
        save(model, tokenizer, folder.staging)
        write_json(metrics, folder.staging / "metrics.json")
        folder.finish()
    wait_for_everyone()
    return metrics


def _language_model(name: str, texts: list[str], settings: dict[str, Any]) -> tuple[Any, Any]:
    if ENCODERS.get(name) is MLstmEncoder:
        with TemporaryDirectory() as folder:
            new_encoder(name, texts, folder, **settings)
            return MLstmLanguageModel(MLstmConfig.from_pretrained(folder)), AutoTokenizer.from_pretrained(folder)
    if name in ENCODERS or settings:
        raise DataError("Of the encoders that start from scratch only mlstm is pretrained, and only it takes settings.")
    model_class = MLstmLanguageModel if isinstance(load_config(name), MLstmConfig) else AutoModelForMaskedLM
    return model_class.from_pretrained(name, dtype="float32"), AutoTokenizer.from_pretrained(name)


def _windows(texts: Sequence[str], tokenizer: Any, length: int) -> Dataset:
    rows = WindowTokenizer(tokenizer, EncoderHeadConfig(window_length=length, stride=0))([[text] for text in texts])
    return Dataset.from_dict({"input_ids": [features["input_ids"] for row in rows for features in row.inputs]})
