"""One side of speed.py, in a process of its own: `sides.py SIDE FOLDER`. It prints each case's seconds as JSON.

It also runs under transformers 4.57, where there is no hf_spans.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from timing import median_seconds, seconds

ON_GPU = torch.cuda.is_available()
DTYPE = torch.bfloat16 if ON_GPU else torch.float32
BATCH_SIZES = (1, 32, 256) if ON_GPU else (1, 8, 32)
LOOP_BATCH = 512 if ON_GPU else 32
TRAINING = {"num_train_epochs": 1, "per_device_train_batch_size": 32, "save_strategy": "no", "disable_tqdm": True}

Answer = Callable[[list[Any]], Any]


def timed(answer: Answer, cases: dict[str, list[Any]]) -> dict[str, float]:
    answer(cases["rows"][:8])
    return {case: median_seconds(partial(answer, rows)) for case, rows in cases.items()}


def ours(folder: Path, job: Any, model: str = "ours", **options: Any) -> dict[str, float]:
    where = {"dtype": DTYPE} if model == "ours" else {"device": "cpu"}
    return timed(transformers.pipeline(job["task"], model=str(folder / model), **where, **options), job["cases"])


def stock_pipeline(folder: Path, job: Any) -> Any:
    return partial(transformers.pipeline(job["peer_task"], model=str(folder / "peer"), dtype=DTYPE), **job["options"])


def stock(folder: Path, job: Any) -> dict[str, float]:
    """Each case at its best batch size, which for the many rows is chosen on the first 256."""
    pipe, cases = stock_pipeline(folder, job), job["cases"]
    pipe(cases["rows"][:8])
    best = min(BATCH_SIZES, key=lambda size: seconds(lambda: pipe(cases["rows"][:256], batch_size=size)))
    (folder / "batch_size").write_text(str(best))
    times = timed(partial(pipe, batch_size=best), {case: cases[case] for case in ("one", "rows")})
    if not job["options"].get("truncation"):
        times["long"] = min(seconds(partial(pipe, cases["long"], batch_size=size)) for size in BATCH_SIZES[:2])
    return times


def stock_script(folder: Path, job: Any) -> dict[str, float]:
    stock_pipeline(folder, job)(job["cases"]["rows"], batch_size=int((folder / "batch_size").read_text()))
    return {}


def sorted_loop(folder: Path, job: Any, logits_of: Callable[[Any], Any]) -> dict[str, float]:
    """What one would write by hand for short texts: the best start and the best end, with no windows or scores."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder / "peer")

    def answer(rows: list[Any]) -> list[str]:
        encoded = tokenizer([row["question"] for row in rows], [row["context"] for row in rows], truncation=True)
        order, answers = sorted(range(len(rows)), key=lambda i: len(encoded["input_ids"][i])), [""] * len(rows)
        for batch in (order[first : first + LOOP_BATCH] for first in range(0, len(rows), LOOP_BATCH)):
            inputs = tokenizer.pad({"input_ids": [encoded["input_ids"][i] for i in batch]}, return_tensors="pt")
            for i, start, end in zip(batch, *(each.argmax(1).tolist() for each in logits_of(inputs)), strict=True):
                offsets = encoded[i].offsets
                answers[i] = rows[i]["context"][offsets[start % len(offsets)][0] : offsets[end % len(offsets)][1]]
        return answers

    return timed(answer, {case: job["cases"][case] for case in ("one", "rows")})


@torch.inference_mode()
def torch_loop(folder: Path, job: Any) -> dict[str, float]:
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(folder / "peer", dtype=DTYPE)
    model.to("cuda" if ON_GPU else "cpu")
    return sorted_loop(folder, job, lambda inputs: model(**inputs.to(model.device), return_dict=False))


def onnx_loop(folder: Path, job: Any) -> dict[str, float]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(folder / "peer.onnx", options)
    return sorted_loop(folder, job, lambda inputs: session.run(None, {name: inputs[name].numpy() for name in inputs}))


def our_trainer(folder: Path, job: Any, **options: Any) -> dict[str, float]:
    """From strings."""
    import hf_spans

    pipe = transformers.pipeline(job["task"], model=str(folder / "ours"))
    rows = hf_spans.load_rows(job["task"], job["file"], skip_bad_rows=True)
    del rows.rows[job["training_rows"] :]
    args = hf_spans.SpanTrainingArguments(str(folder / "training"), **TRAINING, **options)
    trainer = partial(hf_spans.SpanTrainer, pipe.model, args, train_dataset=rows, processing_class=pipe.tokenizer)
    return {"training": seconds(lambda: trainer().train())}


def stock_trainer(folder: Path, job: Any) -> dict[str, float]:
    """From ready-made features, with its best flags: grouped by length, fused AdamW, and bf16 where we use it."""
    from hf_spans.training.hardware import has_fast_bf16

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder / "peer")
    best = {"train_sampling_strategy": "group_by_length", "bf16": has_fast_bf16(not ON_GPU), "use_cpu": not ON_GPU}
    trainer = transformers.Trainer(
        getattr(transformers, job["auto_class"]).from_pretrained(folder / "peer"),
        transformers.TrainingArguments(str(folder / "training"), optim="adamw_torch_fused", **best, **TRAINING),
        getattr(transformers, job["collator"])(tokenizer),
        job["features"],
    )
    return {"training": seconds(trainer.train)}


SIDES: dict[str, Callable[[Path, Any], dict[str, float]]] = {
    "pipeline": ours,
    "pipeline, CUDA graphs": partial(ours, cuda_graphs=True),
    "pipeline, int8": partial(ours, model="int8"),
    "stock pipeline": stock,
    "stock script": stock_script,
    "sorted torch loop": torch_loop,
    "sorted ONNX Runtime loop, int8": onnx_loop,
    "SpanTrainer": our_trainer,
    "SpanTrainer, CUDA graphs": partial(our_trainer, cuda_graphs=True),
    "stock Trainer": stock_trainer,
}

if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    print(json.dumps(SIDES[sys.argv[1]](Path(sys.argv[2]), json.loads(Path(sys.argv[2], "job.json").read_text()))))
