import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report
from seqeval.scheme import IOB2, IOBES

import hf_spans
from hf_spans.metrics.tagging import span_scores_of_tags


def tag_pairs(prefixes):
    tag = st.sampled_from(["O", *(f"{prefix}-{label}" for prefix in prefixes for label in ("PER", "creative-work"))])
    return st.lists(st.lists(st.tuples(tag, tag), min_size=1, max_size=8), max_size=4)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(("prefixes", "scheme", "whole"), [("BI", IOB2, "B-PER"), ("BIES", IOBES, "S-PER")])
@given(data=st.data())
def test_span_scores_agree_with_seqeval(data, prefixes, scheme, whole, strict):
    pairs = [[(whole, whole)], *data.draw(tag_pairs(prefixes))]
    expected, found = ([[pair[side] for pair in own] for own in pairs] for side in (0, 1))
    mode = {"mode": "strict", "scheme": scheme} if strict else {}
    theirs = classification_report(expected, found, output_dict=True, zero_division=0, **mode)
    ours = span_scores_of_tags(expected, found, strict)
    for name, own in [("micro avg", ours), *ours["by_label"].items()]:
        assert [own[key] for key in ("precision", "recall", "f1", "support")] == pytest.approx(
            list(theirs[name].values())
        )


def test_strict_and_lenient():
    metric, tags = (
        hf_spans.load_metric("span_f1"),
        {"predictions": [["O", "I-LOC", "I-LOC"]], "references": [["O", "B-LOC", "I-LOC"]]},
    )
    assert (metric.compute(**tags, mode="strict")["f1"], metric.compute(**tags)["f1"]) == (0, 1)
    with pytest.raises(ValueError, match="tag_names"):
        metric.compute(predictions=[[0]], references=[[0]])
    with pytest.raises(ValueError, match="Sentence 0 has 1 references and 2 predictions"):
        metric.compute(predictions=[["O", "O"]], references=[["O"]])


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [("span_f1", "f1", 2 / 3), ("token_accuracy", None, 3 / 4), ("sentence_accuracy", None, 1 / 2)],
)
def test_padding_is_not_counted(name, key, value):
    references, predictions = np.array([[1, -100, 2, -100], [0, 1, -100, -100]]), np.array([[1, 0, 2, 1], [0, 0, 1, 1]])
    found = hf_spans.load_metric(name).compute(
        predictions=predictions, references=references, tag_names=["O", "B-X", "I-X"]
    )
    assert found[key or name] == pytest.approx(value)
