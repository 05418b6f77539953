import numpy as np
import torch
from tiny import ROWS, TASK, arguments

import hf_spans
from hf_spans.training import run


def test_stage_two_learns_from_out_of_fold_probabilities_and_the_labels_as_given(encoder, tmp_path, monkeypatch):
    trained_on = []

    def recording_trainer(model, args, train_dataset, **options):
        trained_on.append(train_dataset.rows)
        return hf_spans.SpanTrainer(model, args.changed(max_steps=2), train_dataset=train_dataset, **options)

    def whole_texts(rows):
        return [
            row | {"answers": [hf_spans.answer_at(row["text"], hf_spans.Span(0, len(row["text"])))]} for row in rows
        ]

    monkeypatch.setattr(run, "SpanTrainer", recording_trainer)
    pipe = hf_spans.train(TASK, ROWS, arguments(tmp_path), encoder=encoder, folds=2, prepare=whole_texts).pipeline

    given = {row["textID"]: row["selected_text"] for row in ROWS}
    assert all(row["answers"][0]["text"] == row["text"] for rows in trained_on[:2] for row in rows)
    assert sorted(row["id"] for rows in trained_on[2:] for row in rows) == sorted(given)
    for row in [*trained_on[2], *trained_on[3]]:
        (stranger,) = [
            member
            for member, rows in zip(pipe.model.members, trained_on, strict=False)
            if row["text"] not in [each["text"] for each in rows]
        ]
        ((expected,),) = stranger.processor(pipe.tokenizer).readings(stranger, [row])
        np.testing.assert_allclose([row["start_probabilities"], row["end_probabilities"]], expected.edges, atol=1e-6)
        assert row["answers"][0]["text"] == given[row["id"]]


def test_probabilities_lie_on_their_own_characters_where_whitespace_repeats(one_stage):
    model, text = one_stage.pipeline.model, "so  tired  today  but loving it"
    rows = [{"text": text, "query": "positive"}]
    starts, ends = model.processor(one_stage.pipeline.tokenizer).readings(model, rows)[0][0].edges
    assert text[starts.argmax() : ends.argmax() + 1] == "loving"
    assert not any(starts[i] or ends[i] for i, letter in enumerate(text) if letter == " ")


def test_padding_stays_out_of_the_batch_statistics():
    model = hf_spans.CharacterSpanModel(hf_spans.CharacterSpanConfig(alphabet="abd", dropout=0.0)).train()
    processor = model.processor()
    (text,) = processor.encode([{"text": "a bad", "start_probabilities": [0.2] * 5, "end_probabilities": [0.2] * 5}])
    batch = processor.collate(text.inputs)
    padded = {name: torch.nn.functional.pad(each, (0, 9)) if each.ndim == 2 else each for name, each in batch.items()}
    torch.testing.assert_close(model(**padded).start_logits[:, :7], model(**batch).start_logits, atol=1e-4, rtol=1e-4)
