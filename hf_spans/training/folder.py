"""A run's output folder: what may be carried on from, what must not be overwritten, and the final save."""

import json
import shutil
from pathlib import Path
from typing import Any

from hf_spans.data.problems import DataError
from hf_spans.data.saving import discard, move_in, write_json
from hf_spans.hub.cards import CARD, read_card, write_card

_RECORD = "run.json"
_CONFIG = "config.json"
_RESULTS = (
    "metrics.json",
    "calibration.json",
    "predictions.csv",
    "submission.csv",
    "submission.conll",
    "out_of_fold.jsonl",
)
_OUR_FILES = (_CONFIG, "model.safetensors", "tokenizer.json", CARD, _RECORD, *_RESULTS)


class RunFolder:
    """Work in progress lives in `unfinished`, and moves up into `path` only when all of it is done.

    `record` identifies the run: its data, and each setting that affects the weights.
    """

    def __init__(self, path: str | Path, record: dict[str, Any]) -> None:
        self.path = Path(path)
        self.unfinished = self.path / "unfinished-run"
        self.staging = self.unfinished / "result"
        self.record = json.loads(json.dumps(record, default=str))

    def is_finished(self) -> bool:
        return (self.path / _CONFIG).exists() and read_json(self.path / _RECORD) == self.record

    def check(self, overwrite: bool) -> None:
        """Refuse to write over another run, or over files that no run wrote."""
        if self.path.is_file():
            raise DataError(f"--output_dir {self.path} is a file. Name a folder.")
        if overwrite or read_json(self.unfinished / _RECORD) == self.record or self.is_finished():
            return
        mend = "Choose another --output_dir, or pass --overwrite_output_dir to replace it."
        has_progress = any(self.unfinished.glob("*/*"))
        for folder in [self.path, *([self.unfinished] if has_progress else [])]:
            if earlier := read_json(folder / _RECORD):
                changed = [name for name in {**earlier, **self.record} if earlier.get(name) != self.record.get(name)]
                raise DataError(f"{self.path} holds a run that differs in {', '.join(changed) or 'its files'}. {mend}")
        if present := [name for name in _OUR_FILES if (self.path / name).exists()]:
            raise DataError(f"{self.path} already holds {', '.join(present)}. {mend}")

    def open(self) -> None:
        if read_json(self.unfinished / _RECORD) != self.record:
            discard(self.unfinished)
            write_json(self.record, self.unfinished / _RECORD)
        shutil.rmtree(self.staging, ignore_errors=True)

    def finish(self) -> None:
        """Move the staged files into place."""
        write_json(self.record, self.staging / _RECORD)
        (self.path / _CONFIG).unlink(missing_ok=True)
        if (self.path / _RECORD).exists():  # The replaced run's results would pass for this one's.
            for name in _RESULTS:
                (self.path / name).unlink(missing_ok=True)
        if card := read_card(self.staging):
            write_card(card, self.path)
            (self.staging / CARD).unlink()
        move_in(self.staging, self.path)
        discard(self.unfinished)


def last_whole_checkpoint(folder: Path) -> str | None:
    """The newest checkpoint whose save was not cut short. The Trainer writes its state file last."""
    whole = [path for path in folder.glob("checkpoint-*") if read_json(path / "trainer_state.json")]
    return str(max(whole, key=lambda path: int(path.name.removeprefix("checkpoint-")))) if whole else None


def read_json(path: Path) -> dict[str, Any] | None:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
