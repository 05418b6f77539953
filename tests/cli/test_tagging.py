import io
import json
import re

import pandas as pd
import pytest
from tiny import ROWS, as_conll, reviews, sentences, write_rows

from hf_spans.cli import main


class Terminal(io.StringIO):
    def isatty(self):
        return True


def folder(trained):
    return trained.args.output_dir


def test_predict_writes_conll_with_the_found_tags_last(tagger, tmp_path):
    rows, given, output = sentences(3, 5), tmp_path / "a.txt", tmp_path / "b.conll"
    given.write_text(as_conll(rows))
    main(command := ["predict", folder(tagger), str(given), "--output", str(output)])
    assert output.read_text() == as_conll(
        [row | {"ner_tags": [f"{tag}\t{tag}" for tag in row["ner_tags"]]} for row in rows]
    )
    with pytest.raises(SystemExit, match="--overwrite"):
        main(command)
    main([*command[:2], write_rows(tmp_path / "a.csv", [{"text": "so,  soup"}]), *command[3:], "--overwrite"])
    assert output.read_text() == "so\tO\n,\tO\nsoup\tB-FOOD\n\n"


def test_predict_writes_spans_as_json_in_a_csv(tagger, one_stage, tmp_path):
    given = write_rows(tmp_path / "a.csv", [{"text": "so soup"}, {"text": "so"}])
    for _ in range(2):
        main(["predict", folder(tagger), given, "--output", str(tmp_path / "b.csv")])
    found = list(map(json.loads, pd.read_csv(tmp_path / "b.csv")["found_spans"]))
    assert [[span["text"] for span in own] for own in found] == [["soup"], []]
    with pytest.raises(SystemExit, match="Only a tagger"):
        main(["predict", folder(one_stage), write_rows(tmp_path / "c.csv"), "--output", str(tmp_path / "d.conll")])


@pytest.fixture(params=["tagger", "one_stage", "aspects"])
def asked(request):
    lines, words = {
        "tagger": ("so [red] good bread", "good bread"),
        "one_stage": ("nice room, rude host\nnegative", "rude"),
        "aspects": ("the bus, awful soup, rain film, the view", "awful soup"),
    }[request.param]
    return folder(request.getfixturevalue(request.param)), lines, words


def test_the_prompt_answers_until_exit(asked, monkeypatch, capsys):
    model, lines, words = asked
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{lines}\n{lines}\nexit\n{lines}\n"))
    main(["predict", model])
    first, second = capsys.readouterr().out.splitlines()
    assert json.loads(first) == json.loads(second) and f'"{words}"' in first


def test_a_terminal_gets_colours(asked, monkeypatch):
    model, lines, words = asked
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr("sys.stdin", Terminal(lines + "\n"))
    monkeypatch.setattr("sys.stdout", screen := Terminal())
    main(["predict", model])
    assert f"m{words}\x1b[0m" in screen.getvalue() and lines[:8] in re.sub(r"\x1b\[[\d;]+m", "", screen.getvalue())


def test_errors_show_gold_beside_predicted(one_stage, aspects, tmp_path, capsys, monkeypatch):
    path = write_rows(tmp_path / "a.csv", [ROWS[0], ROWS[1] | {"selected_text": "bread"}])
    main(["evaluate", folder(one_stage), path, "--errors"])
    (error,) = json.loads(capsys.readouterr().out)["errors"]
    assert error == {
        "row": 3,
        "id": "neg0",
        "text": ROWS[1]["text"],
        "query": "negative",
        "gold": ["bread"],
        "predicted": ["awful"],
    }
    rows = reviews(4)
    right, rows[2]["food"] = rows[2]["food"], "1" if rows[2]["food"] != "1" else "-1"
    monkeypatch.setattr("sys.stdout", screen := Terminal())
    main(["evaluate", folder(aspects), write_rows(tmp_path / "b.csv", rows), "--errors"])
    assert "1 wrong row" in screen.getvalue() and f"food: {right}" in screen.getvalue()
