"""Train several families of classifier on one file, and see which earns its cost.

docs/classification.md explains them.
"""

import time
from pathlib import Path
from typing import Any

import pandas as pd

import hf_spans

TASK = "document-classification"
FAMILIES = ["bag", "cnn", "bilstm", "sentence-transformers/all-MiniLM-L6-v2"]
FROM_SCRATCH = ["bag", "cnn", "dpcnn", "bilstm", "han", "mlstm"]
ROWS_TO_TIME = 500


def measured(trained: Any, texts: list[str]) -> dict[str, Any]:
    started = time.perf_counter()
    trained.pipeline(texts)
    rate = len(texts) / (time.perf_counter() - started)
    folder, metrics = Path(trained.args.output_dir), trained.metrics
    return {
        "score": metrics["score"],
        "macro_f1": metrics["splits"][metrics["scored_on"]]["details"]["macro_f1"] if metrics["splits"] else None,
        "training_seconds": metrics["training_seconds"],
        "rows_a_second": round(rate),
        "megabytes": round(sum(path.stat().st_size for path in folder.glob("*.safetensors")) / 1e6, 1),
    }


def main() -> None:
    usage = (
        "accelerate launch recipes/classify.py --data FILE [--encoder bag cnn bilstm dpcnn han mlstm HUB_ID] [flags]"
    )
    parser = hf_spans.training_parser(__doc__, usage, TASK)
    parser.set_defaults(output_dir="runs/classify", encoder=FAMILIES)
    args, flags = parser.parse_args_into_dataclasses()
    if not flags.data:
        parser.error("--data is required: a table with text and label, fastText's lines, or a folder for each class")

    # Every file is checked before any training starts.
    reading = hf_spans.reading_options(flags)
    rows = hf_spans.load_rows(TASK, flags.data, labels=flags.labels, **reading)
    valid = flags.eval_data and hf_spans.load_rows(TASK, flags.eval_data, "evaluate", like=rows, **reading)
    if flags.test_data:
        hf_spans.load_rows(TASK, flags.test_data, "predict", like=rows, **reading)
    names = [Path(family).name for family in flags.encoder]
    if len(set(names)) < len(names):
        parser.error("two of the encoders have one name, and would share a folder")

    texts = [row["text"] for row in (valid or rows).rows[:ROWS_TO_TIME]]
    table = {}
    for name, family in zip(names, flags.encoder, strict=True):
        # One family keeps the output folder itself. All hold out the same rows, as they have the same seed.
        folder = Path(args.output_dir, name if len(names) > 1 else "")
        options = hf_spans.training_options(flags, TASK) | {"encoder": family}
        own_args = args.changed(output_dir=str(folder))
        if len(names) > 1:
            own_args.hub_model_id = f"{args.hub_model_id or Path(args.output_dir).name}-{name}"
        if family in FROM_SCRATCH:
            own_args.lora = own_args.adapter_only = False
            own_args.layer_decay, own_args.freeze_encoder, options["head_layers"] = None, False, None
        else:
            options["encoder_settings"] = {}
        trained = hf_spans.train(TASK, rows, own_args, eval_data=valid, **options)
        if args.should_save:
            table[name] = measured(trained, texts)
            if flags.test_data:
                hf_spans.predict(trained.pipeline, flags.test_data, folder / "submission.csv", True, **reading)

    if args.should_save:
        comparison = pd.DataFrame.from_dict(table, orient="index").rename_axis("family").reset_index()
        hf_spans.write_table(comparison, Path(args.output_dir, "comparison.csv"))
        print(comparison.to_string(index=False, float_format="{:.4g}".format))


if __name__ == "__main__":
    hf_spans.run_command(main)
