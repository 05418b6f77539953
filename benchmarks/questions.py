"""Score and time a question-answering checkpoint here and in the pipeline of transformers 4.57.

    python benchmarks/questions.py MODEL SQUAD_FILE --peer_python OTHER_ENV/bin/python --others 0 20 --every 12

Each number of `--others` is a case, in which every paragraph is buried among so many others of the file.
"""

import argparse
import json
import random
import subprocess
import sys
from pathlib import Path
from statistics import fmean
from typing import Any

import hf_spans


def buried(rows: list[dict[str, Any]], paragraphs: list[str], others: int) -> list[dict[str, str]]:
    draw = random.Random(0)
    asked = []
    for row in rows:
        around = draw.sample([each for each in paragraphs if each != row["text"]], others)
        around.insert(draw.randrange(others + 1), row["text"])
        asked.append({"question": row["query"], "context": "\n\n".join(around)})
    return asked


def answered(python: str, task: str, model: str, cases: dict[str, Any]) -> dict[str, Any]:
    command = [python, str(Path(__file__).with_name("answer.py")), task, model]
    return json.loads(subprocess.check_output(command, input=json.dumps(cases), text=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("file")
    parser.add_argument("--peer_python", required=True)
    parser.add_argument("--others", type=int, nargs="+", default=[0])
    parser.add_argument("--every", type=int, default=1, help="ask only every so many questions")
    flags = parser.parse_args()
    everything = hf_spans.load_rows("span-extraction", flags.file, "evaluate").rows
    rows, paragraphs = everything[:: flags.every], list(dict.fromkeys(row["text"] for row in everything))
    references = [[answer["text"] for answer in row["answers"]] for row in rows]
    cases = {str(others): buried(rows, paragraphs, others) for others in flags.others}
    ours = answered(sys.executable, "span-extraction", flags.model, cases)
    theirs = answered(flags.peer_python, "question-answering", flags.model, cases)

    metric = hf_spans.load_metric("token_f1")
    print("| Others | Characters | F1 | Peer's F1 | Same answer | Ours, s | Peer, s |\n" + "|---:" * 7 + "|")
    for case, asked in cases.items():
        answers = [[result["answer"] for result in side[case]["results"]] for side in (ours, theirs)]
        f1s = [metric.compute(predictions=each, references=references)["token_f1"] for each in answers]
        same = fmean(this == that for this, that in zip(*answers, strict=True))
        print(
            f"| {case} | {fmean(len(row['context']) for row in asked):,.0f} | {f1s[0]:.4f} | {f1s[1]:.4f} | {same:.1%} "
            f"| {ours[case]['seconds']:.3g} | {theirs[case]['seconds']:.3g} |"
        )


if __name__ == "__main__":
    main()
