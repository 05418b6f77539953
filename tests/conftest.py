import os
import tempfile

from hub_stand_in import TOKEN, Hub

# The Hub's client reads these when it is imported. With them, no test can reach the real Hub or the user's cache.
HUB, _HOME = Hub(), tempfile.TemporaryDirectory()
for name in [name for name in os.environ if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_"))]:
    del os.environ[name]
os.environ |= {"HF_ENDPOINT": HUB.url, "HF_HOME": _HOME.name, "HF_HUB_DISABLE_XET": "1", "no_proxy": "127.0.0.1"}
os.environ |= {"HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
os.environ["OMP_NUM_THREADS"] = "1"  # Threads only slow models this small.

import pytest
from hypothesis import settings
from tiny import (
    ASPECT_TASK,
    CLASSIFYING_TASK,
    KINDS,
    ROWS,
    TAGGING_TASK,
    TASK,
    arguments,
    documents,
    make_encoder,
    reviews,
    sentences,
)

import hf_spans

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture
def hub(monkeypatch, encoder):
    """The stand-in, with a token for it, and a tiny encoder as `them/encoder`."""
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    monkeypatch.setattr("datasets.config.USE_PARQUET_EXPORT", False)  # That is served by another host.
    HUB.repositories.clear()
    HUB.requests.clear()
    HUB.refuses_commits = False
    HUB.add("them/encoder", encoder)
    return HUB


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    return {kind: make_encoder(tmp_path_factory.mktemp(kind), kind) for kind in KINDS}


@pytest.fixture(scope="session")
def encoder(encoders):
    return encoders["wordpiece"]


@pytest.fixture(scope="session")
def one_stage(encoder, tmp_path_factory):
    """A model that knows ROWS by heart."""
    args = arguments(tmp_path_factory.mktemp("one_stage"), num_train_epochs=150)
    return hf_spans.train(TASK, ROWS, args, encoder=encoder, lowercase=True)


@pytest.fixture(scope="session")
def two_stages(encoders, tmp_path_factory):
    """Three folds, each with another kind of tokenizer."""
    args = arguments(tmp_path_factory.mktemp("two_stages"), num_train_epochs=20)
    return hf_spans.train(TASK, ROWS, args, encoder=list(encoders.values()), folds=3, lowercase=True)


@pytest.fixture(scope="session")
def aspects(encoder, tmp_path_factory):
    """A decoder that has learned `reviews`, with offsets."""
    args = arguments(tmp_path_factory.mktemp("aspects"), num_train_epochs=15)
    return hf_spans.train(
        ASPECT_TASK, reviews(400), args, encoder=encoder, eval_data=reviews(60, 1), held_out=0.1, decoder_size=16
    )


@pytest.fixture(scope="session")
def tagger(encoders, tmp_path_factory):
    """A CRF that has learned `sentences`, on a tokenizer for which spaces matter."""
    args = arguments(tmp_path_factory.mktemp("tagger"), num_train_epochs=12)
    return hf_spans.train(TAGGING_TASK, sentences(200), args, encoder=encoders["bpe"], head="crf")


@pytest.fixture(scope="session")
def classifier(encoder, tmp_path_factory):
    """A model that has learned `documents`."""
    args = arguments(tmp_path_factory.mktemp("classifier"), num_train_epochs=10)
    return hf_spans.train(CLASSIFYING_TASK, documents(320), args, encoder=encoder, pooling="max", long_text="max")
