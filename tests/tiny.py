"""Tiny encoders and rows, made on the spot so that no test needs the network."""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast, set_seed

from hf_spans import SpanTrainingArguments

ROOT = Path(__file__).parent.parent
TASK = "span-extraction"
KINDS = {"wordpiece": "bert", "bpe": "roberta", "sentencepiece": "xlm-roberta"}
SPECIAL = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "<mask>"]

ROWS = [
    {"textID": f"{sentiment[:3]}{i}", "text": text, "selected_text": answer, "sentiment": sentiment}
    for i, (text, good, bad) in enumerate(
        [
            ("great soup but awful bread", "great", "awful"),
            ("the bus was slow and the view was lovely", "lovely", "slow"),
            ("so  tired  today  but loving it", "loving", "tired"),
            ("very  good film with a bad end", "very  good", "bad end"),
            ("I hate rain and I like snow", "like snow", "hate rain"),
            ("nice room, rude host", "nice", "rude"),
        ]
    )
    for sentiment, answer in [("positive", good), ("negative", bad)]
]


# The rows of AI CUP 2022 as its file has them: in literal quotes, a row a reference, some answers in pieces.
PAIRS = [
    {"id": str(i), "s": stance} | {name: f'"{cell}"' for name, cell in zip(("q", "r", "q'", "r'"), cells, strict=True)}
    for i, stance, *cells in [
        (1, "AGREE", "great soup but awful bread", "the soup was lovely", "great soup", "soup was lovely"),
        (1, "AGREE", "great soup but awful bread", "the soup was lovely", "great soup", "soup was lovely"),
        (1, "AGREE", "great soup but awful bread", "the soup was lovely", "soup", "lovely"),
        (2, "DISAGREE", "the bus was slow and the view was lovely", "I hate the view", "view lovely", "hate"),
        (3, "DISAGREE", "nice room, rude host", "the host was very good", "rude host", "host good"),
    ]
]


ASPECT_TASK = "aspect-sentiment"
_OPINIONS = {
    "food": {"1": ["great soup", "lovely bread"], "-1": ["awful soup", "bad bread"]},
    "staff": {"1": ["nice host"], "-1": ["rude host", "slow host"]},
}


def reviews(number, seed=0):
    """Reviews in the competition's layout, of three clauses or more. `clauses` has the one behind each verdict."""
    draw = random.Random(seed)
    made = []
    for i in range(number):
        labels = {aspect: draw.choice(["1", "-1", "-2"]) for aspect in _OPINIONS}
        said = {aspect: draw.choice(_OPINIONS[aspect][label]) for aspect, label in labels.items() if label != "-2"}
        parts = [
            *said.values(),
            *(" ".join(draw.choices(["the", "bus", "rain", "film", "view"], k=2)) for _ in range(3)),
        ]
        draw.shuffle(parts)
        made.append({"id": str(i), "content": ", ".join(parts), **labels, "clauses": said})
    return made


TAGGING_TASK = "span-tagging"
_PHRASES = {"FOOD": ["soup", "bread", "good bread"], "PLACE": ["room", "bus", "the nice room"]}


def sentences(number, seed=0):
    """Rows as the Hub has them: `tokens`, with an IOB2 tag for each."""
    draw = random.Random(seed)
    made = []
    for _ in range(number):
        tagged = []
        for label in draw.sample(sorted(_PHRASES), 2):
            tagged += [
                (word, "O") for word in draw.choices(["I", "like", "and", "was", "so", ","], k=draw.randint(1, 3))
            ]
            phrase = draw.choice(_PHRASES[label]).split()
            tagged += [(word, f"{'I' if i else 'B'}-{label}") for i, word in enumerate(phrase)]
        made.append({"tokens": [word for word, _ in tagged], "ner_tags": [tag for _, tag in tagged]})
    return made


def as_conll(rows):
    return "".join("".join(map("{}\t{}\n".format, row["tokens"], row["ner_tags"])) + "\n" for row in rows)


CLASSIFYING_TASK = "document-classification"
_TOPICS = {"food": ["soup", "bread"], "travel": ["bus", "room"], "weather": ["rain", "snow"]}


def documents(number, seed=0, most_labels=1, shares=(1, 1, 1)):
    """Two sentences, of which one has the word behind each label."""
    draw = random.Random(seed)
    made = []
    for _ in range(number):
        labels = sorted(set(draw.choices(list(_TOPICS), shares, k=most_labels)))
        parts = [draw.choices(["the", "was", "and", "I", "like", "very", "so"], k=3) for _ in range(2)]
        for label in labels:
            draw.choice(parts).insert(draw.randint(0, 3), draw.choice(_TOPICS[label]))
        made.append({"text": ". ".join(map(" ".join, parts)), "label": labels if most_labels > 1 else labels[0]})
    return made


def labelled(task, number=24):
    """Rows to train any task on."""
    makers = {ASPECT_TASK: reviews, TAGGING_TASK: sentences, CLASSIFYING_TASK: documents}
    rows = makers[task](number) if task in makers else ROWS
    return [{name: cell for name, cell in row.items() if name != "clauses"} for row in rows]


def inputs_for(task):
    return [{"text": row["text"], "query": row["sentiment"]} if task == TASK else row["text"] for row in ROWS[:4]]


def assert_same_results(ours, theirs):
    def split(results):
        scores = []
        return json.loads(json.dumps(results), parse_float=lambda number: scores.append(float(number))), scores

    (shape, scores), (other_shape, other_scores) = split(ours), split(theirs)
    assert shape == other_shape
    assert scores == pytest.approx(other_scores, abs=1e-4)


def make_tokenizer(kind):
    texts = [f"{row['sentiment']} {row['text']}" for row in ROWS]
    trainer = None
    if kind == "wordpiece":  # By hand, since its trainer breaks ties differently in each run.
        words = sorted(set(re.findall(r"\w+|\S", " ".join(texts).lower())))
        letters = sorted(set("".join(words)))
        tokens = dict.fromkeys([*SPECIAL, *letters, *(f"##{letter}" for letter in letters), *words])
        backend = Tokenizer(models.WordPiece({token: i for i, token in enumerate(tokens)}, unk_token="[UNK]"))
        backend.normalizer = normalizers.BertNormalizer()
        backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    elif kind == "bpe":
        backend = Tokenizer(models.BPE())
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            vocab_size=500, special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False
        )
    else:
        backend = Tokenizer(models.Unigram())
        backend.normalizer = normalizers.NFKC()
        backend.pre_tokenizer = pre_tokenizers.Metaspace()
        trainer = trainers.UnigramTrainer(
            vocab_size=100, special_tokens=SPECIAL, unk_token="[UNK]", show_progress=False
        )
    if trainer:
        backend.train_from_iterator(texts, trainer)
    backend.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]", pair="[CLS] $A [SEP] $B:1 [SEP]:1", special_tokens=[("[CLS]", 0), ("[SEP]", 2)]
    )
    names = dict(zip(["cls_token", "pad_token", "sep_token", "unk_token", "mask_token"], SPECIAL, strict=True))
    return PreTrainedTokenizerFast(tokenizer_object=backend, model_max_length=64, **names)


def make_encoder(folder, kind, model_type=None, auto_class=AutoModel, longest=64, **settings):
    set_seed(0)
    tokenizer = make_tokenizer(kind)
    tokenizer.model_max_length = longest
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    config = AutoConfig.for_model(
        model_type or KINDS[kind],
        vocab_size=len(tokenizer),
        max_position_embeddings=longest + 2,
        pad_token_id=1,
        **sizes | settings,
    )
    auto_class.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def arguments(output_dir, **changes):
    quick = {"num_train_epochs": 2, "learning_rate": 1e-2, "disable_tqdm": True, "bf16": False, "use_cpu": True}
    return SpanTrainingArguments(output_dir=str(output_dir), **quick | changes)


def write_rows(path, rows=ROWS):
    pd.DataFrame(rows).to_csv(path, index=False)
    return str(path)


def run_python(*words, **options):
    finished = subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stderr
    return finished
