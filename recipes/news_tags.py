"""Tag the parts of a spoken request for news (the queries and word vectors that Adam Atkinson published).

docs/tagging.md explains the method and gives the scores.
"""

from pathlib import Path
from typing import Any

import hf_spans

TASK = "span-tagging"
# The reference model: Adam on batches of 100, under a BiLSTM whose word vectors stay fixed.
BILSTM_SCHEDULE = {
    "per_device_train_batch_size": 100,
    "weight_decay": 0.0,
    "learning_rate": 2e-2,
    "num_train_epochs": 30,
}
# GRU cells and more dropout did better than its LSTM cells and 0.2, on a split of the training rows.
BILSTM_SETTINGS = {"cell": "gru", "dropout": 0.4, "character_size": 20}
HUB_SCHEDULE = {"num_train_epochs": 6}


def main() -> None:
    usage = "accelerate launch recipes/news_tags.py --data news_tagged_data.txt --word_vectors wordvecs.txt [flags]"
    parser = hf_spans.training_parser(__doc__, usage, TASK)
    parser.set_defaults(output_dir="runs/news", encoder=["bilstm"], head="crf")
    is_bilstm = "bilstm" in parser.parse_known_args()[0].encoder
    parser.set_defaults(**BILSTM_SCHEDULE if is_bilstm else HUB_SCHEDULE)
    args, flags = parser.parse_args_into_dataclasses()
    if not flags.data:
        parser.error("--data is required: a word and its tag on each line, and a blank line after each query")

    options: dict[str, Any] = hf_spans.training_options(flags, TASK)
    if is_bilstm:
        usual = BILSTM_SETTINGS | {"fixed_vectors": bool(flags.word_vectors)}
        options |= {"encoder_settings": usual | options["encoder_settings"], "head_dropout": 0.5}
    if not flags.eval_data and options.get("folds", 1) == 1:
        options.setdefault("held_out", 0.2)

    # Every file is checked before any training starts.
    reading = hf_spans.reading_options(flags)
    rows = hf_spans.load_rows(TASK, flags.data, labels=flags.labels, **reading)
    valid = flags.eval_data and hf_spans.load_rows(TASK, flags.eval_data, "evaluate", like=rows, **reading)
    if flags.test_data:
        hf_spans.load_rows(TASK, flags.test_data, "predict", like=rows, **reading)

    trained = hf_spans.train(TASK, rows, args, eval_data=valid, **options)

    if args.should_save:
        if flags.test_data:
            for name in ("submission.csv", "submission.conll"):
                hf_spans.predict(trained.pipeline, flags.test_data, Path(args.output_dir, name), True, **reading)
                print(f"Wrote {Path(args.output_dir, name)}.")
        found = trained.pipeline("news about Obama")
        print("news about Obama:", ", ".join(f"{span['text']} = {span['label']}" for span in found))
        print(f"Try your own with: hf-spans predict {args.output_dir}")


if __name__ == "__main__":
    hf_spans.run_command(main)
