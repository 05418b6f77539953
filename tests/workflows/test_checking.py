import shlex

import pytest
from tiny import CLASSIFYING_TASK, ROWS, TAGGING_TASK, TASK, documents, labelled, write_rows

import hf_spans
from hf_spans.cli import main
from hf_spans.core.registry import TASK_PACKAGES


@pytest.mark.parametrize("task", TASK_PACKAGES)
def test_the_task_is_found_and_the_suggested_command_trains(task, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hf_spans.write_table(hf_spans.read_table(labelled(task)).frame, "it's mine.jsonl")
    report = hf_spans.check("it's mine.jsonl", encoder=encoder)
    assert (report.task, report.has_bad_rows) == (task, False)
    main([*shlex.split(report.command)[1:], "--max_steps", "1"])
    assert (tmp_path / "runs/mine/config.json").exists()


def test_the_chosen_aspects_are_checked_and_suggested(encoder, tmp_path, capsys):
    rows = [{"text": f"soup {i}", "food": ["positive", "negative"][i % 2], "price": "neutral"} for i in range(40)]
    main(["check", write_rows(tmp_path / "a.csv", rows), "--aspects", "food", "--encoder", encoder])
    printed = " ".join(capsys.readouterr().out.split())
    assert "train aspect-sentiment" in printed and "--aspects food" in printed and "Not read: 'price'" in printed


def test_each_fault_is_counted_and_named_by_row(encoder, tmp_path, capsys):
    faults = [
        ROWS[0] | {"textID": "again", "selected_text": "soup"},
        {"textID": "cut", "text": "a lovely view", "selected_text": "ovel", "sentiment": "positive"},
        {"textID": "missing", "text": "a view", "selected_text": "rain", "sentiment": "negative"},
        {"textID": "dropped", "text": "a \u200b view", "selected_text": "\u200b", "sentiment": "negative"},
        {"textID": "long", "text": "rain " * 400, "selected_text": "rain", "sentiment": "negative"},
    ]
    files = write_rows(tmp_path / "train.csv", ROWS + faults), write_rows(tmp_path / "valid.csv", ROWS[-1:])
    report = hf_spans.check(files[0], TASK, eval_data=files[1], encoder=encoder)
    expected = dict.fromkeys(["duplicates", "conflicts", "cut_words", "skipped", "unreachable", "several_windows"], 1)
    assert report.counts.items() >= (expected | {"in_eval_data": 2}).items()
    with pytest.raises(SystemExit, match="1"):
        main(["check", files[0], "--encoder", encoder])
    printed = capsys.readouterr().out
    for part in ("row 16: 'selected_text' is not in its text", "(row 15): a span that cuts", "--skip_bad_rows"):
        assert part in printed


def test_lengths_are_by_label_and_overlaps_cannot_be_reached(encoder):
    rows = [{"text": "the nice room", "spans": [[0, 13, "PLACE"], [4, 8, "MOOD"]]}, {"text": "so", "spans": []}]
    report = hf_spans.check(rows, TAGGING_TASK, encoder=encoder)
    figures = {label.name: (label.texts.median, label.spans and label.spans.median) for label in report.labels}
    assert figures == {"PLACE": (13, 13), "MOOD": (13, 4), "(none)": (2, None)}
    assert report.counts["unreachable"] == 1


def test_the_page_escapes_labels_and_replaces_only_its_own_kind(tmp_path):
    rows = [row | {"label": f"<script>{row['label']}"} for row in documents(30)]
    report = hf_spans.check(rows, CLASSIFYING_TASK, encoder="bag")
    for _ in range(2):
        report.save(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;food" in page and "<script" not in page and "<svg" in page
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(hf_spans.DataError, match="did not write it"):
        report.save(tmp_path / "mine.html")


def test_a_file_for_no_task_gets_each_tasks_reason():
    with pytest.raises(hf_spans.DataError, match=r"(?s)suits no task.*span-extraction.*document-classification"):
        hf_spans.check([{"body": "so good"}])


def test_a_half_labelled_file_is_still_one_of_classes():
    rows = [row | {"label": ""} if i % 5 < 3 else row for i, row in enumerate(labelled("document-classification", 60))]
    report = hf_spans.check(rows, encoder="cnn")
    assert (report.task, report.counts["skipped"]) == ("document-classification", 36)


def test_reasons_are_given_once_and_also_where_every_row_is_bad():
    with pytest.raises(hf_spans.DataError) as raised:
        hf_spans.check([{"body": "so good"}])
    assert str(raised.value).count("--text_column") == 1
    with pytest.raises(hf_spans.DataError, match="the spans are not a list"):
        hf_spans.check([{"text": "so good", "spans": "PER"}], TAGGING_TASK)


def test_an_unread_query_and_a_mark_for_no_answer_are_named(encoder):
    rows = [
        {"text": f"{i} pay 12 by May", "Field": field, "answer": answer}
        for i in range(20)
        for field, answer in [("sum", "12"), ("day", "May"), ("town", "N/A")]
    ]
    findings = " ".join(hf_spans.check(rows, TASK, encoder=encoder).findings)
    assert "if 'Field' says what to find, name it with --query_column" in findings
    assert "is 'N/A', which is not in its text. If that means no answer" in findings
