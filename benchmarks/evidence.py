"""Check that an aspect model's evidence is real: deleting it should change the verdict more than another clause does.

python benchmarks/evidence.py MODEL FILE
"""

import argparse
import random
from statistics import fmean

from transformers import pipeline

import hf_spans
from hf_spans.text.clauses import clause_spans

TASK = "aspect-sentiment"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("file")
    parser.add_argument("--rows", type=int)
    flags = parser.parse_args()
    judge = pipeline(TASK, model=flags.model)
    texts = [row["text"] for row in hf_spans.load_rows(TASK, flags.file, "predict").rows[: flags.rows]]
    draw = random.Random(0)
    cases = []
    for text, verdicts in zip(texts, judge(texts), strict=True):
        clauses = clause_spans(text)
        for aspect, verdict in verdicts.items():
            if verdict["evidence"] and len(clauses) > 1:
                own = verdict["evidence"]["start"], verdict["evidence"]["end"]
                other = draw.choice([clause for clause in clauses if clause != own])
                cases.append((aspect, verdict["label"], [text[:start] + text[end:] for start, end in (own, other)]))
    distinct = list({text for *_, shortened in cases for text in shortened})
    after = dict(zip(distinct, judge(distinct), strict=True))
    own_rate, other_rate = (
        fmean(after[shortened[i]][aspect]["label"] != label for aspect, label, shortened in cases) for i in (0, 1)
    )
    print(
        f"Of {len(cases):,} verdicts, {own_rate:.1%} change without their evidence, {other_rate:.1%} without another."
    )


if __name__ == "__main__":
    main()
