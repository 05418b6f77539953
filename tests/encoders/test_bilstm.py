import gzip

import pytest
import torch
from tiny import ROWS, TASK, arguments
from transformers import AutoModel, AutoTokenizer

import hf_spans

SMALL = {"embedding_size": 8, "lstm_size": 4}


def make(folder, texts, **settings):
    report = hf_spans.new_encoder("bilstm", texts, folder, **SMALL | settings)
    return AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder), report


def test_unknown_words_are_split_into_characters(tmp_path):
    _, tokenizer, _ = make(tmp_path, ["The cat, the cat", "act"])
    assert tokenizer.tokenize("the  CAT acts") == ["the", "cat", "a", "c", "t", "[UNK]"]


def test_chinese_as_words_or_raw(tmp_path):
    _, by_words, _ = make(tmp_path / "words", ["牛肉面 很 好吃"] * 2)
    _, raw, _ = make(tmp_path / "raw", ["牛肉面很好吃，服务很慢"] * 2)
    assert by_words.tokenize("很 好吃") == ["很", "好吃"]
    assert by_words.tokenize("很好吃") == raw.tokenize("很好吃") == raw.tokenize("很 好吃") == ["很", "好", "吃"]
    assert len(raw.tokenize("服务很慢")) == 4


def test_the_vocabulary_keeps_to_its_size(tmp_path):
    model, tokenizer, _ = make(tmp_path, ["ab ab ab ba ba"], vocab_size=7)
    assert (model.config.vocab_size, tokenizer.tokenize("ab ba")) == (7, ["ab", "b", "a"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", "Cat 1 2\ncat 9 9\n. . . 0 0\ndog 3 4\n"),
        ("word2vec.vec", "\ufeff2 2\r\ncat 1 2 \r\ndog 3 4 \r\n\r\n"),
        ("tabs.txt.gz", "cat\t1 2\ndog\t3 4"),
    ],
)
def test_it_starts_from_word_vectors(tmp_path, name, content):
    (tmp_path / name).write_bytes(gzip.compress(content.encode()) if name.endswith("gz") else content.encode())
    model, tokenizer, report = make(tmp_path / "encoder", ["cat cat cat bird"], word_vectors=tmp_path / name)
    assert model.get_input_embeddings().weight[tokenizer.convert_tokens_to_ids(["cat", "dog"])].tolist() == [
        [1, 2],
        [3, 4],
    ]
    assert "covers 50% of the distinct training words, and 75% of all" in report


@pytest.mark.parametrize(
    "content", ["cat 1 2\ndog 3\n", "cat 1 2\ndog 0.125 3 4\n", "cat 1 2\ndog 3 x\n", "cat 1 2\ndog 3 nan\n"]
)
def test_a_bad_line_of_vectors_is_named(tmp_path, content):
    (tmp_path / "a.txt").write_text(content)
    with pytest.raises(hf_spans.DataError, match=r"a\.txt, line 2: not a word and 2 numbers"):
        make(tmp_path, ["cat"], word_vectors=tmp_path / "a.txt")


def test_a_mistyped_setting_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"no setting depth.*layers"):
        make(tmp_path, ["cat"], depth=2)
    with pytest.raises(ValueError, match="must be true or false"):
        make(tmp_path, ["cat"], fixed_vectors="no")


def test_padding_changes_nothing_and_later_layers_are_residual(tmp_path):
    model, tokenizer, _ = make(tmp_path, ["a b c"] * 2)
    alone, padded = (
        model(**tokenizer(texts, padding=True, return_tensors="pt")) for texts in (["a b"], ["a b", "c " * 9])
    )
    torch.testing.assert_close(padded.last_hidden_state[:1, :4], alone.last_hidden_state)
    first, second, third = alone.hidden_states
    torch.testing.assert_close(second, first + model.layers[1](first, torch.ones(1, 4, dtype=torch.long)))
    torch.testing.assert_close(alone.last_hidden_state, (first + second + third) / 3)


def test_other_tasks_use_it(tmp_path):
    args = arguments(tmp_path, num_train_epochs=120)
    pipe = hf_spans.train(
        TASK, ROWS, args, encoder="bilstm", encoder_settings={"lstm_size": 24, "layers": 1, "dropout": 0.0}
    ).pipeline
    assert [found["answer"] for found in pipe(ROWS)] == [row["selected_text"] for row in ROWS]


def test_with_characters_a_word_finds_its_vector_in_any_case_and_unseen_words_differ(tmp_path):
    (tmp_path / "a.txt").write_text("cat 1 2\ndog 3 4\n")
    model, tokenizer, _ = make(tmp_path / "encoder", ["the cat act"], word_vectors=tmp_path / "a.txt", character_size=6)
    seen = []
    model.layers[0].register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0][0, 1:-1]))
    model(**tokenizer("cat CAT dog tac coat tac", return_tensors="pt"))
    cat, upper, dog, tac, coat, again = seen[0]
    assert [each[:2].tolist() for each in (cat, upper, dog)] == [[1, 2], [1, 2], [3, 4]]
    assert not torch.equal(cat[2:], upper[2:]) and not torch.equal(tac[2:], coat[2:])
    assert torch.equal(tac[:2], again[:2]) and not torch.equal(tac[:2], coat[:2])
    assert tac[:2].norm().item() == pytest.approx(1)
    assert tokenizer.tokenize("好吃 cat").count("▁") == 3
