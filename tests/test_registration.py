import json
import os

from tiny import ROWS, run_python

import _hf_spans_hook
from hf_spans.core.registry import TASK_PACKAGES, get_task
from hf_spans.encoders.creation import ENCODERS


def test_the_hook_knows_every_name():
    assert set(_hf_spans_hook.TASK_NAMES) == set(TASK_PACKAGES)
    model_types = [model.config_class.model_type for name in TASK_PACKAGES for model in get_task(name).models]
    model_types += [encoder.config_class.model_type for encoder in ENCODERS.values()]
    assert all(name.startswith(_hf_spans_hook.MODEL_TYPE_PREFIX) for name in model_types)


def test_the_pipeline_needs_no_import_and_other_work_does_not_load_the_package(one_stage, encoder, tmp_path):
    program = """
import json, sys
from transformers import AutoConfig, pipeline
AutoConfig.from_pretrained(sys.argv[3])
assert "hf_spans" not in sys.modules
print(pipeline("span-extraction", model=sys.argv[1], local_files_only=True)(json.loads(sys.argv[2]))["answer"])
"""
    finished = run_python("-c", program, one_stage.args.output_dir, json.dumps(ROWS[0]), encoder, cwd=tmp_path)
    assert finished.stdout == "great\n"


def test_switched_off_it_waits_for_an_import(tmp_path):
    program = """
import sys
from transformers.pipelines import check_task
import transformers.pipelines
assert "_hf_spans_hook" not in sys.modules
import hf_spans
print(transformers.pipelines.check_task("span-extraction")[1]["impl"].__name__)
"""
    finished = run_python("-c", program, env=os.environ | {"HF_SPANS_AUTOLOAD": "0"}, cwd=tmp_path)
    assert finished.stdout == "SpanExtractionPipeline\n"
