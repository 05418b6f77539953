"""Runs each page's snippets in order, on tiny stand-ins for the Hub's models and the user's files."""

import io
import json
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from tiny import PAIRS, ROOT, ROWS, as_conll, documents, labelled, make_encoder, sentences, write_rows
from transformers import (
    AutoModelForMaskedLM,
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
)

from hf_spans.cli import main
from hf_spans.core.registry import get_task

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SNIPPET = re.compile(r"```(sh|python)\n(.*?)```", re.DOTALL)
# These install packages, run these very tests, need an environment with transformers 4, or take minutes.
NOT_RUN = re.compile(r"^(pip install|pytest)|--peer_python|growth.py")
# A launcher starts its script as Python would. Tests of their own cover several processes.
LAUNCHER = re.compile(r"^(accelerate launch( --multi_gpu)?|torchrun( --\w+ \S+)*|python) ")
ASPECT_ROWS = labelled("aspect-sentiment", 40)


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    def made(auto_class, **settings):
        return make_encoder(tmp_path_factory.mktemp("hub"), "wordpiece", None, auto_class, 512, **settings)

    plain, asking = made(AutoModelForMaskedLM), made(AutoModelForQuestionAnswering)
    judging = made(AutoModelForSequenceClassification, id2label={0: "NEGATIVE", 1: "POSITIVE"})
    tagging = made(AutoModelForTokenClassification, id2label={0: "O", 1: "B-PER", 2: "I-PER"})
    encoders = ["sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base", "google-bert/bert-base-cased"]
    return {
        **{(name, None): plain for name in encoders},
        ("distilbert/distilbert-base-cased-distilled-squad", None): asking,
        get_task("span-extraction").default_model: asking,
        get_task("document-classification").default_model: judging,
        get_task("span-tagging").default_model: tagging,
    }


def tweets(seed):
    return [row | {"textID": f"{seed}{i}", "text": row["text"] + " !" * seed} for i, row in enumerate(ROWS)]


def messages(seed):
    rows = documents(80, seed)
    return [row | {"label": "spam" if row["label"] == "food" else "ham"} for row in rows]


def as_xml(rows):
    def categories(row):
        named = {aspect: {"1": "positive", "-1": "negative"}.get(row[aspect]) for aspect in ("food", "staff")}
        return "".join(f'<aspectCategory category="{name}" polarity="{own}"/>' for name, own in named.items() if own)

    body = (f"<text>{row['content']}</text><aspectCategories>{categories(row)}</aspectCategories>" for row in rows)
    return f"<sentences>{''.join(f'<sentence>{each}</sentence>' for each in body)}</sentences>"


def write_files(page):
    """The files that a page takes its reader to have."""
    by_page = {
        "arguments": lambda seed: [row | {"id": f"{seed}{row['id']}"} for row in PAIRS],
        "aspects": lambda seed: ASPECT_ROWS[seed::4],
        "encoders": lambda seed: ASPECT_ROWS,
        "classification": messages,
        "features": messages,
    }
    for seed, name in enumerate(["train", "valid", "test", "new"]):
        write_rows(f"{name}.csv", by_page.get(page, tweets)(seed))
        Path(f"{name}.xml").write_text(as_xml(ASPECT_ROWS[seed::4]))
        Path(f"{name}.conll").write_text(as_conll(sentences(20, seed)))
    for name, rows in {"tweets": ROWS, "arguments": PAIRS, "reviews": ASPECT_ROWS, "topics": documents(30)}.items():
        write_rows(f"{name}.csv", rows)
    for name in ("news.conll", "news_tagged_data.txt"):
        Path(name).write_text(as_conll(sentences(20)))
    for name in ("vectors.txt", "wordvecs.txt"):
        Path(name).write_text("soup 1 0\nbus 0 1\n")
    asked = [{"id": "1", "question": "What is slow?", "answers": [{"text": "bus", "answer_start": 4}]}]
    Path("train-v2.0.json").write_text(json.dumps({"data": [{"paragraphs": [{"context": "the bus", "qas": asked}]}]}))


def run_line(line, monkeypatch):
    words = shlex.split(LAUNCHER.sub("", line).replace("-m hf_spans", "hf-spans"), comments=True)
    if words[0] == "hf-spans":
        return main(words[1:])
    monkeypatch.setattr(sys, "argv", words)
    monkeypatch.syspath_prepend((ROOT / words[0]).parent)
    runpy.run_path(str(ROOT / words[0]), run_name="__main__")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_snippets_run(page, hub, checkpoints, one_stage, tmp_path, monkeypatch):
    for (name, commit), folder in checkpoints.items():
        hub.add(name, folder, sha=commit)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", io.StringIO("great soup\npositive\nexit\n"))
    monkeypatch.setattr("gradio.Blocks.launch", lambda *args, **kwargs: None)  # It would serve for ever.
    write_files(page.stem)
    if page.stem in ("looking", "pipeline", "smaller"):
        shutil.copytree(one_stage.args.output_dir, "runs/tweets")
    if page.stem == "features":
        main(
            ["train", "document-classification", "--data", "train.csv", "--encoder", "bag", "--output_dir", "runs/sms"]
        )
    names = {}
    for language, snippet in SNIPPET.findall(page.read_text()):
        if language == "python":
            exec(snippet, names)
            continue
        for line in re.split(r"\n| && ", snippet.replace("\\\n", "").strip()):
            if not NOT_RUN.search(line):
                run_line(line, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
