"""The part of our Trainer that hands a model on: what its card says, its saves and its pushes."""

from contextlib import nullcontext
from itertools import compress
from pathlib import Path
from typing import Any

from transformers.trainer import TRAINING_ARGS_NAME

from hf_spans.core.pipeline import Decodings
from hf_spans.core.publishing import Publishable
from hf_spans.core.statistics import describe_rows
from hf_spans.core.task import Task
from hf_spans.data.rows import Examples, texts_of
from hf_spans.data.saving import model_folder
from hf_spans.encoders.defaults import is_chinese
from hf_spans.hub.cards import Score, write_card
from hf_spans.hub.uploads import open_repository, saying_how_to_retry
from hf_spans.training.arguments import card_settings, hub_settings, repo_id_of
from hf_spans.training.scoring import scores_by_decoding
from hf_spans.training.stepping import SteppingTrainer


class PublishingTrainer(SteppingTrainer):
    model: Any
    task: Task

    def __init__(self, model: Any, args: Any, examples: Examples | None, **kwargs: Any) -> None:
        """`examples` are the training rows."""
        super().__init__(model, args, **kwargs)
        self._hashes_trained_on = {hash(texts_of(row)) for row in examples.rows} if examples else set()
        self._rows_described = describe_rows(self.task, examples) if examples else {}
        if examples and is_chinese(examples.rows):
            self._rows_described["language"] = "zh"
        if isinstance(model, Publishable):
            model.companions.tokenizer = self.processing_class

    def train(self, *args: Any, **kwargs: Any) -> Any:
        config = self.model.config
        config.trained_on, config.trained_with = self._rows_described, card_settings(self.args)
        if lora := getattr(config, "lora", None):
            config.trained_with["lora_rank"] = lora["rank"]
        return super().train(*args, **kwargs)

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """A checkpoint keeps any adapters apart, so that training can go on. Other saves merge them unless told."""
        trained, folder = self.model, Path(output_dir or self.args.output_dir)
        self.model = trained if _internal_call else self._to_hand_on()
        try:
            with nullcontext(folder) if _internal_call else model_folder(folder) as scratch:
                super().save_model(str(scratch), _internal_call=True)
                if self.args.should_save:  # A saved model holds no pickle.
                    (scratch / TRAINING_ARGS_NAME).unlink(missing_ok=True)
        finally:
            self.model = trained
        if self.args.push_to_hub and not _internal_call:
            with saying_how_to_retry(folder, "Call push_to_hub() to try again."):
                self.push_to_hub(notes_from=folder)

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        if self.is_world_process_zero():
            open_repository(repo_id_of(self.args), private or self.args.hub_private_repo, token or self.args.hub_token)
        self.push_in_progress = None

    def push_to_hub(self, commit_message: str | None = None, *, repo_id: str | None = None, **options: Any) -> Any:
        """Upload the model, its tokenizer and its card, by default as the `hub_` arguments say, and nothing else."""
        if not self.is_world_process_zero():
            return None
        self.callback_handler.on_push_begin(self.args, self.state, self.control)
        usual = hub_settings(self.args) | {"notes_from": self.args.output_dir, "commit_message": commit_message}
        return self._to_hand_on().push_to_hub(repo_id or repo_id_of(self.args), **usual | options)

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        if self.args.should_save:
            write_card(self._to_hand_on().card(), Path(self.args.output_dir))

    def _keep_scores(self, metric: str, examples: Examples, decodings: Decodings) -> None:
        """For the card, over the rows that were not trained on. In mid-training, the next step would outdate them."""
        is_unseen = [hash(texts_of(row)) not in self._hashes_trained_on for row in examples.rows]
        if any(is_unseen) and isinstance(self.model, Publishable) and not self.is_in_train:
            rows = list(compress(examples.rows, is_unseen))
            unseen = {name: list(compress(results, is_unseen)) for name, results in decodings.items()}
            scores = scores_by_decoding(self.task, metric, rows, unseen)
            results = [Score("evaluated", examples.hub_id, len(rows), *each) for each in scores.items()]
            self.model.keep_scores({"metric": metric, "results": results})

    def _to_hand_on(self) -> Any:
        is_merged = self.model.config.adapters() and not getattr(self.args, "adapter_only", False)
        return self.model.merged() if is_merged else self.model
