"""Answer the JSON rows on standard input with `pipeline(TASK, MODEL)`. questions.py runs this in either environment."""

import json
import sys
import time

from transformers import pipeline

if __name__ == "__main__":
    pipe = pipeline(sys.argv[1], model=sys.argv[2])
    report = {}
    for case, rows in json.load(sys.stdin).items():
        pipe(rows[0] | {"context": rows[0]["context"][:500]})
        started = time.perf_counter()
        report[case] = {"results": pipe(rows), "seconds": time.perf_counter() - started}
    print(json.dumps(report))
