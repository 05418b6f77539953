import re
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt
from tiny import CLASSIFYING_TASK, ROOT, ROWS, TASK, arguments, documents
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


def test_scores_go_with_the_weights_until_those_change_and_edits_stay(classifier, tmp_path):
    model, path = AutoModel.from_pretrained(classifier.args.output_dir), tmp_path / "README.md"
    model.save_pretrained(tmp_path)
    assert ModelCard.load(path).data.eval_results
    path.write_text(path.read_text().replace("---\n", "---\nlicense: mit\n", 1) + "\nMy notes\n")
    model.head.bias.data += 1
    model.save_pretrained(tmp_path)
    card = ModelCard.load(path)
    assert (card.data.eval_results, card.data.license) == (None, "mit")
    assert card.text.count("Not measured") == card.text.count("My notes") == 1


def test_a_trainers_card_has_its_last_score_on_rows_that_it_did_not_train_on(encoder, tmp_path):
    model, tokenizer = hf_spans.SpanExtractionModel.from_encoder(encoder), AutoTokenizer.from_pretrained(encoder)
    args = arguments(tmp_path, lora=True, num_train_epochs=40)
    trainer = hf_spans.SpanTrainer(model, args, train_dataset=ROWS[:8], processing_class=tokenizer)
    trainer.train()
    unseen = trainer.evaluate(ROWS[8:])["eval_score"]
    assert trainer.evaluate(ROWS)["eval_score"] != unseen
    trainer.save_model()
    card = ModelCard.load(tmp_path / "README.md")
    assert card.data.eval_results[0].metric_value == round(unseen, 4)
    assert "adapters" not in card.text


def test_edits_survive_a_new_run_and_a_push(hub, encoder, tmp_path):
    (tmp_path / "web").mkdir()
    (tmp_path / "web/README.md").write_text("---\nlanguage: en\n---\nWritten on the Hub\n")
    hub.add("me/run", tmp_path / "web")
    hf_spans.train(TASK, ROWS, arguments(tmp_path / "run"), encoder=encoder)
    path = tmp_path / "run/README.md"
    path.write_text(path.read_text().replace("---\n", "---\nlicense: mit\n", 1))
    for _ in range(2):
        args = arguments(tmp_path / "run", seed=1, push_to_hub=True)
        hf_spans.train(TASK, ROWS, args, encoder=encoder, overwrite_output_dir=True)
    card = ModelCard(hub.files("me/run")["README.md"].decode())
    assert (card.data.license, card.data.language) == ("mit", "en")
    assert card.text.count("Written on the Hub") == card.text.count("| `seed` | `1` |") == 1


def test_another_readme_is_neither_replaced_nor_pushed(hub, one_stage, tmp_path):
    (tmp_path / "README.md").write_text("My notes")
    one_stage.pipeline.save_pretrained(tmp_path)
    assert (tmp_path / "README.md").read_text() == "My notes"
    AutoModel.from_pretrained(tmp_path).push_to_hub("me/noted", revision="v1")
    card = hub.files("me/noted", "v1")["README.md"].decode()
    assert "My notes" not in card
    assert 'model="me/noted", revision="v1"' in card


def test_each_recipe_has_a_card_with_a_score():
    for recipe in (ROOT / "recipes").glob("*.py"):
        assert ModelCard.load(ROOT / "model_cards" / f"{recipe.stem}.md").data.eval_results
