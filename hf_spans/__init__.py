"""Small Hugging Face models that answer by pointing at the text."""

from importlib import import_module
from typing import Any

import _hf_spans_hook

__version__ = "0.1.0"

# Loaded on first use, so that `import hf_spans` does not cost an import of torch.
_PUBLIC_NAMES = {
    "text.spans": ["Span"],
    "text.words": ["word_spans"],
    "data.problems": ["DataError"],
    "data.reading": ["read_table"],
    "data.writing": ["write_table"],
    "metrics": ["load_metric"],
    "core.examples": ["load_rows"],
    "encoders.creation": ["new_encoder"],
    "training.arguments": ["SpanTrainingArguments"],
    "training.processes": ["launched_process"],
    "training.scoring": ["scorer"],
    "training.trainer": ["SpanTrainer"],
    "tasks.extraction.answers": ["answer_at"],
    "tasks.extraction.characters": ["CharacterSpanModel"],
    "tasks.extraction.configuration": ["CharacterSpanConfig", "SpanExtractionConfig", "TwoStageSpanConfig"],
    "tasks.extraction.modeling": ["SpanExtractionModel"],
    "tasks.extraction.pipeline": ["SpanExtractionPipeline"],
    "tasks.extraction.processing": ["SpanExtractionProcessor"],
    "tasks.extraction.scoring": ["answer_words"],
    "tasks.extraction.checkpoints": ["AutoModelForSpanExtraction"],
    "tasks.extraction.two_stage": ["TwoStageSpanModel"],
    "tasks.aspects.configuration": ["AspectSentimentEnsembleConfig", "AspectSentimentConfig"],
    "tasks.aspects.modeling": ["AspectSentimentEnsembleModel", "AspectSentimentModel", "AutoModelForAspectSentiment"],
    "tasks.aspects.pipeline": ["AspectSentimentPipeline"],
    "tasks.aspects.processing": ["AspectSentimentProcessor"],
    "tasks.tagging.checkpoints": ["AutoModelForSpanTagging"],
    "tasks.tagging.configuration": ["SpanTaggingConfig", "SpanTaggingEnsembleConfig"],
    "tasks.tagging.modeling": ["SpanTaggingModel", "SpanTaggingEnsembleModel"],
    "tasks.tagging.pipeline": ["SpanTaggingPipeline"],
    "tasks.tagging.processing": ["SpanTaggingProcessor"],
    "tasks.classification.checkpoints": ["AutoModelForDocumentClassification"],
    "tasks.classification.configuration": ["DocumentClassificationEnsembleConfig", "DocumentClassificationConfig"],
    "tasks.classification.modeling": ["DocumentClassificationEnsembleModel", "DocumentClassificationModel"],
    "tasks.classification.pipeline": ["DocumentClassificationPipeline"],
    "tasks.classification.processing": ["DocumentClassificationProcessor"],
    "workflows.pretraining": ["pretrain"],
    "workflows.ensembling": ["ensemble"],
    "workflows.exporting": ["export"],
    "workflows.distilling": ["distill"],
    "workflows.evaluation": ["evaluate"],
    "workflows.prediction": ["predict"],
    "workflows.checking": ["check"],
    "workflows.showing": ["demo", "show"],
    "workflows.training": ["train"],
    "cli.reading_flags": ["layout_options", "reading_options"],
    "cli.running": ["run_command"],
    "cli.training_flags": ["training_options", "training_parser"],
}
_MODULE_OF = {name: module for module, names in _PUBLIC_NAMES.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'hf_spans' has no attribute {name!r}")
    if _MODULE_OF[name].startswith(("tasks.", "encoders.")):
        import_module("hf_spans.registration").register()
    return getattr(import_module(f"hf_spans.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__


_hf_spans_hook.install()
