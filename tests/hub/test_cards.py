import re
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt
from tiny import CLASSIFYING_TASK, ROOT, ROWS, arguments, documents
from transformers import AutoModel, AutoTokenizer

import hf_spans


@pytest.mark.parametrize("name", ["one_stage", "two_stages", "aspects", "tagger", "classifier"])
def test_the_snippet_runs_and_the_metadata_has_the_score(name, request, capsys):
    trained = request.getfixturevalue(name)
    card = ModelCard.load(Path(trained.args.output_dir, "README.md"))
    (snippet,) = re.findall(r"```python\n(.*?)```", card.text, re.DOTALL)
    capsys.readouterr()
    exec(snippet.replace("FOLDER_OR_HUB_ID", trained.args.output_dir), {})
    assert capsys.readouterr().out.startswith(("{", "["))
    assert (card.data.library_name, card.data.tags[0]) == ("hf_spans", trained.pipeline.task)
    scores = [result.metric_value for result in card.data.eval_results or []]
    assert scores == ([round(trained.metrics["score"], 4)] if trained.metrics["splits"] else [])
    assert "| `learning_rate` | `0.01` |" in card.text


def test_labels_stay_text(hub, tmp_path):
    hostile = {"food": "<script>x</script>", "travel": "a | [b](http://c) *d*", "weather": "{{ 7*7 }} `_e_`"}
    rows = [row | {"label": [hostile[row["label"]]]} for row in documents(30)]
    hf_spans.train(CLASSIFYING_TASK, rows, arguments(tmp_path), encoder="them/encoder")
    card = ModelCard.load(tmp_path / "README.md")
    cells = [token.children for token in MarkdownIt().enable("table").parse(card.text) if token.type == "inline"]
    plain = [cell[0].content for cell in cells if len(cell) == 1 and cell[0].type == "text"]
    assert set(hostile.values()) <= set(plain)
    assert card.data.base_model == ["them/encoder"]


def test_scores_go_with_the_weights_until_those_are_trained_again(classifier, tmp_path):
    model = AutoModel.from_pretrained(classifier.args.output_dir)
    model.save_pretrained(tmp_path)
    assert ModelCard.load(tmp_path / "README.md").data.eval_results
    model.train().save_pretrained(tmp_path)
    assert not ModelCard.load(tmp_path / "README.md").data.eval_results


def test_a_trainers_card_has_the_score_of_its_last_evaluation(encoder, tmp_path):
    model, tokenizer = hf_spans.SpanExtractionModel.from_encoder(encoder), AutoTokenizer.from_pretrained(encoder)
    trainer = hf_spans.SpanTrainer(model, arguments(tmp_path), train_dataset=ROWS, processing_class=tokenizer)
    trainer.train()
    score = trainer.evaluate(ROWS)["eval_score"]
    trainer.save_model()
    assert ModelCard.load(tmp_path / "README.md").data.eval_results[0].metric_value == round(score, 4)


def test_an_edited_card_is_kept_and_another_readme_is_never_pushed(hub, one_stage, tmp_path):
    one_stage.pipeline.save_pretrained(tmp_path)
    card = tmp_path / "README.md"
    for text, is_pushed in ((card.read_text().replace("## Limits", "## My notes"), True), ("My notes", False)):
        card.write_text(text)
        one_stage.pipeline.save_pretrained(tmp_path)
        assert card.read_text() == text
        AutoModel.from_pretrained(tmp_path).push_to_hub("me/noted")
        assert (b"My notes" in hub.files("me/noted")["README.md"]) == is_pushed


def test_each_recipe_has_a_card_with_a_score():
    for recipe in (ROOT / "recipes").glob("*.py"):
        assert ModelCard.load(ROOT / "model_cards" / f"{recipe.stem}.md").data.eval_results
