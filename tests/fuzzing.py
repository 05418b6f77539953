"""Any bytes must read as rows or give a DataError. For a long run: python tests/fuzzing.py -max_total_time=600

That needs `pip install atheris`. test_properties.py makes a short, seeded one without it.
"""

import logging
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

SEEDS = [
    (".csv", 'id,text,selected_text,sentiment\n1,"so, ""good""",good,positive\n2,bad day,"[""bad""]",negative\n'),
    (".csv", "text;food;staff\ngood;1;-2\nbad;-1;1\nso;1;-1\nno;-2;-2\n"),
    (".tsv", "ham\tsee you\nspam\twin now\nham\tok\nham\tfine\n"),
    (".txt", "__label__a __label__b soup\n__label__a bread\n"),
    (".conll", "# a remark\nAna\tNNP\tB-PER\nwon\tVBD\tO\n\n-DOCSTART- O\n\nGraz\tNNP\tS-LOC\n"),
    (
        ".jsonl",
        '{"text": "Ana won", "spans": [{"start": 0, "end": 3, "label": "PER", "text": "Ana"}]}\n{"text": "no", "spans": [[0, 2, "X"]]}\n',
    ),
    (
        ".jsonl",
        '{"text": "a b c", "pieces": [[0, 1], [4, 5]], "label": ["x", 1]}\n{"text": "d", "start": 0, "end": 1, "label": "y"}\n',
    ),
    (
        ".json",
        '{"data": [{"paragraphs": [{"context": "Ana won", "qas": [{"question": "Who?", "answers": [{"text": "Ana", "answer_start": 0}]}]}]}]}',
    ),
    (".json", '{"tokens": {"0": ["Ana", "won"]}, "tags": {"0": ["B-PER", "O"]}}'),
    (
        ".xml",
        '<?xml version="1.0" encoding="utf-8"?><s><sentence id="1"><text>good</text><a category="food" polarity="positive"/></sentence></s>',
    ),
]


def read_as_every_task(path):
    from hf_spans import DataError, load_rows, read_table
    from hf_spans.core.registry import TASK_PACKAGES

    with suppress(DataError):
        table = read_table(path)
        for task in TASK_PACKAGES:
            with suppress(DataError):
                assert all(isinstance(row["text"], str) for row in load_rows(task, table, skip_bad_rows=True).rows)


def main():
    import atheris

    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus")
        corpus.mkdir()
        for number, (_, text) in enumerate(SEEDS):
            (corpus / str(number)).write_bytes(bytes([number]) + text.encode())

        def one_input(content):
            (path := Path(folder, "a" + SEEDS[sum(content[:1]) % len(SEEDS)][0])).write_bytes(content[1:])
            read_as_every_task(path)

        with atheris.instrument_imports(include=["hf_spans"]):
            one_input((corpus / "0").read_bytes())
        atheris.Setup([*sys.argv, str(corpus)], one_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
