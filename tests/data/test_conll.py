import gzip

import pytest

from hf_spans import DataError, read_table

WORDS = [["Ana", "Reis", "#left"], ["#", "Graz"]]
TAGS = [["B-PER", "I-PER", "O"], ["O", "B-LOC"]]


def written(line, between="\n", before=""):
    blocks = (
        "".join(line.format(word=word, tag=tag, n=n) + "\n" for n, (word, tag) in enumerate(zip(*each, strict=True), 1))
        for each in zip(WORDS, TAGS, strict=True)
    )
    return before + between.join(blocks)


@pytest.mark.parametrize("name", ["a.conll", "a.txt", "a.tsv", "eng.testa.gz"])
@pytest.mark.parametrize(
    "content",
    [
        written("{word}\t{tag}"),
        written("{word} {tag}").rstrip(),
        written("{word}   {tag} ", "\t \n\n"),
        written("{word}\t\t{tag}\r", "\r\n", "\ufeff"),
        written("{tag}\t{word}"),
        written("{tag}\t{word}\t{tag}"),
        written("{word} NNP B-NP {tag}", "\n-DOCSTART- -X- -X- O\n\n", "-DOCSTART- -X- -X- O\n\n"),
        written("{n}\t{word}\t{tag}\tO", "\n#\tsource\n", "# id = 1\n# text = Ana Reis left\n"),
        written("{word}\t{tag}", before="word\ttag\n"),
    ],
)
def test_layouts(tmp_path, name, content):
    (tmp_path / name).write_bytes(gzip.compress(content.encode()) if name.endswith("gz") else content.encode())
    frame = read_table(tmp_path / name).frame
    assert (frame["tokens"].tolist(), frame["tags"].tolist()) == (WORDS, TAGS)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Porto", "1 column, where most lines have 2"),
        ("New York B-LOC", "3 columns"),
        ("Porto LOC", "'LOC' is not a tag"),
    ],
)
def test_a_malformed_line_is_named(tmp_path, line, cause):
    (tmp_path / "a.txt").write_text(written("{word} {tag}") + line + "\n")
    with pytest.raises(DataError, match=rf"a\.txt, line 7: {cause}"):
        read_table(tmp_path / "a.txt")


def test_words_without_tags_and_words_with_spaces(tmp_path):
    (tmp_path / "a.txt").write_text("# first\nAna\nleft\n\nGraz\n")
    assert read_table(tmp_path / "a.txt").frame["tokens"].to_dict() == {2: ["Ana", "left"], 5: ["Graz"]}
    (tmp_path / "a.txt").write_text("New York\tB-LOC\n\u00a0\tO\nnull\tO\n", encoding="utf-8")
    assert read_table(tmp_path / "a.txt").frame["tokens"].tolist() == [["New York", "\u00a0", "null"]]


@pytest.mark.parametrize(
    "content",
    [
        "text\tlabel\nI like it\tB\nI do not\tI\nso so\tO\n",
        "text,label\nI like,B\nI hate,S\n",
        "text\tlabel\ngood\tB\nbad\tS\nfine\tB\n",
        "text\tlabel\nAna left\tB-PER O\n\nGraz\tB-LOC\nso\tO\n",
        "text\tlabel\nhard to read\tE-book\ntoo dear\tE-book\n",
        "text,label\ngood,1\n\nbad,0\n",
    ],
)
def test_a_table_is_not_taken_for_conll(tmp_path, content):
    (tmp_path / "a.txt").write_text(content)
    assert list(read_table(tmp_path / "a.txt").frame) == ["text", "label"]


def test_one_column_under_a_header_is_a_table(tmp_path):
    (tmp_path / "a.txt").write_text("content\n服务很慢\n\n价格很贵\n", encoding="utf-8")
    assert read_table(tmp_path / "a.txt").frame["content"].tolist() == ["服务很慢", "", "价格很贵"]


@pytest.mark.parametrize("line", ["#Paris\tB_LOC", "#Rome", "left\tO\tGraz\tB-LOC"])
def test_no_word_is_lost_as_a_comment_or_a_further_column(tmp_path, line):
    (tmp_path / "a.conll").write_text(written("{word}\t{tag}") + f"\n{line}\n")
    with pytest.raises(DataError, match="line 8"):
        read_table(tmp_path / "a.conll")


@pytest.mark.parametrize("content", ["# one\nAna PER\nReis PER\nleft O\n", "PER\tAna\nPER\tReis\nO\tleft\n"])
def test_bare_labels(tmp_path, content):
    (tmp_path / "a.conll").write_text(content)
    assert read_table(tmp_path / "a.conll").frame.to_dict("records") == [
        {"tokens": ["Ana", "Reis", "left"], "tags": ["PER", "PER", "O"]}
    ]
