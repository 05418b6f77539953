"""What must hold for any input. conftest.py fixes the seed."""

import json
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
import pytest
from fuzzing import SEEDS, read_as_every_task
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import KINDS, as_conll, make_tokenizer

from hf_spans import read_table, word_spans, write_table
from hf_spans.core.configuration import EncoderHeadConfig
from hf_spans.core.tokenizing import WindowTokenizer, end_to_end
from hf_spans.tasks.extraction.boundaries import Boundaries
from hf_spans.tasks.extraction.decoding import best_spans
from hf_spans.tasks.extraction.ranking import Search
from hf_spans.tasks.tagging.chains import best_valid_path, best_valid_paths

PIECES = [
    " ",
    "  ",
    "\t",
    "\n",
    "\r",
    "soup",
    "İ",
    "ß",
    "☀️",
    "好",
    "e\u0301",
    "\u200c",
    "\u00ad",
    "[SEP]",
    "!!",
    '"',
    ",",
    "=",
    "_x000D_",
]
texts = st.lists(
    st.sampled_from(PIECES) | st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=25
).map("".join)
words = st.text(st.characters(categories=["L", "N"]), min_size=1, max_size=6)


def read_back(name, write):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, name))
        return read_table(Path(folder, name)).frame.to_dict("list")


@pytest.mark.parametrize("kind", KINDS)
def test_tokens_index_the_untouched_text_and_windows_own_each_once(kind):
    tokenize = WindowTokenizer(make_tokenizer(kind), EncoderHeadConfig(window_length=12, stride=4, lowercase=True))

    @given(st.lists(texts, min_size=1, max_size=4))
    def check(batch):
        for text, row in zip(batch, tokenize([[text] for text in batch]), strict=True):
            offsets = row.texts[0].offsets.tolist()
            assert offsets == tokenize([[text]])[0].texts[0].offsets.tolist()
            assert all(
                0 <= start <= end <= len(text) and text[start:end] == text[start:end].strip() for start, end in offsets
            )
            assert all(
                any(start <= i < end for start, end in offsets)
                for i, each in enumerate(text)
                if each.isascii() and each.isalnum()
            )
            assert all(len(each["input_ids"]) <= 12 for each in row.inputs)
            if row.inputs:
                assert sum(end_to_end(row)["text_mask"]) == sum(start < end for start, end in offsets)

    check()


@given(st.lists(texts.filter(str.strip), min_size=1, max_size=4), st.integers(0, 99), st.none() | st.integers(1, 9))
def test_a_batch_decodes_as_a_search_of_every_span_does(batch, seed, longest):
    draw, units = np.random.default_rng(seed), [np.array(word_spans(text)) for text in batch]
    read = Boundaries.from_logits([draw.normal(0, 2, (len(own), 4)) for own in units], units, list(map(len, batch)))
    for own, each, found in zip(
        units, read, best_spans(batch, read, Search(top_k=3, most_characters=longest)), strict=True
    ):
        np.testing.assert_allclose(each.edges.sum(1) + each.none, 1, rtol=1e-5)
        every = [
            (float(each.edges[0, start]) * float(each.edges[1, end - 1]), start, end)
            for i, (start, first_end) in enumerate(own)
            for _, end in own[i:]
            if end == first_end or end - start <= (longest or end)
        ]
        assert [(span["start"], span["end"]) for span in found] == [
            best[1:] for best in sorted(every, reverse=True)[:3]
        ]


@given(st.lists(st.integers(0, 6), min_size=1, max_size=5), st.integers(0, 99))
def test_tags_of_texts_end_to_end_are_those_of_each_alone(lengths, seed):
    scores = [np.random.default_rng([seed, i]).normal(size=(length, 5)) for i, length in enumerate(lengths)]
    together = best_valid_paths(np.concatenate(scores), np.cumsum([0, *lengths]))
    assert together.tolist() == [tag for own in scores if len(own) for tag in best_valid_path(own)]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx", ".csv.gz"])
@settings(max_examples=50)
@given(st.lists(texts, min_size=1, max_size=5))
def test_a_table_reads_back_as_it_was_written(suffix, cells):
    frame = pd.DataFrame({"id": [f"r{i}" for i in range(len(cells))], "text": cells}, dtype=object)
    assert read_back(f"a{suffix}", lambda path: write_table(frame, path)) == frame.to_dict("list")


@given(st.lists(st.lists(words, min_size=1, max_size=4), min_size=1, max_size=4))
def test_conll_fasttext_squad_and_xml_read_back(sentences):
    def saved(name, text):
        return read_back(name, lambda path: path.write_text(text, encoding="utf-8"))

    lines = list(map(" ".join, sentences))
    tagged = [{"tokens": own, "ner_tags": ["B-X", *["O"] * (len(own) - 1)]} for own in sentences]
    assert saved("a.conll", as_conll(tagged))["tokens"] == sentences
    assert saved("a.txt", "".join(f"__label__x {line}\n" for line in lines))["text"] == lines
    paragraphs = [{"context": line, "qas": [{"question": "?"}]} for line in lines]
    assert saved("a.json", json.dumps({"data": [{"paragraphs": paragraphs}]}))["context"] == lines
    assert (
        saved("a.xml", f"<s>{''.join(f'<sentence><text>{escape(line)}</text></sentence>' for line in lines)}</s>")[
            "text"
        ]
        == lines
    )


@settings(max_examples=400)
@given(
    st.sampled_from(SEEDS),
    st.lists(
        st.tuples(
            st.integers(0, 200),
            st.integers(0, 9),
            st.binary(max_size=2) | st.sampled_from([b"[]", b"{}", b"null", b"1e999", b'"', b"\n", b"\t"]),
        ),
        max_size=3,
    ),
)
def test_a_damaged_file_gives_rows_or_a_message(seed, changes):
    content = bytearray(seed[1].encode())
    for start, length, put in changes:
        content[start : start + length] = put
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"a{seed[0]}")).write_bytes(content)
        read_as_every_task(path)
