"""Teaches transformers the names of hf_spans without importing either.

`hf_spans.pth` runs this at every interpreter start, so it imports nothing but `sys`. It waits for two modules of
transformers and wraps their look-ups; the package itself loads only when one of its names is asked for.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

TASK_NAMES = ("span-extraction", "aspect-sentiment", "span-tagging", "document-classification")
MODEL_TYPE_PREFIX = "hf_spans_"


def _register() -> None:
    from hf_spans.registration import register

    register()


def _watch_tasks(pipelines: "Any") -> None:
    check_task = pipelines.check_task

    def check_task_with_ours(task: str) -> "Any":
        if task in TASK_NAMES:
            _register()
        return check_task(task)

    pipelines.check_task = check_task_with_ours


def _watch_model_types(configuration_auto: "Any") -> None:
    def with_ours(look_up: "Any") -> "Any":
        def look_up_with_ours(mapping: "Any", model_type: object) -> "Any":
            if isinstance(model_type, str) and model_type.startswith(MODEL_TYPE_PREFIX):
                _register()
            return look_up(mapping, model_type)

        return look_up_with_ours

    mapping_class: Any = type(configuration_auto.CONFIG_MAPPING)
    mapping_class.__contains__ = with_ours(mapping_class.__contains__)
    mapping_class.__getitem__ = with_ours(mapping_class.__getitem__)


_WATCHERS = {
    "transformers.pipelines": _watch_tasks,
    "transformers.models.auto.configuration_auto": _watch_model_types,
}


def _watch(name: str, module: "Any") -> None:
    # A transformers that has moved these names must still import.
    try:  # noqa: SIM105
        _WATCHERS[name](module)
    except AttributeError:
        pass


class _Finder:
    """Lets the usual finders locate a watched module, and wraps it once it has run."""

    searching = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name not in _WATCHERS or self.searching:
            return None
        from importlib.util import find_spec

        self.searching = True
        try:
            spec: Any = find_spec(name)
        finally:
            self.searching = False
        if spec is None or spec.loader is None:
            return None
        run_module = spec.loader.exec_module

        def run_and_watch(module: "Any") -> None:
            run_module(module)
            if module.__name__ == name:
                _watch(name, module)

        spec.loader.exec_module = run_and_watch
        return spec


def install() -> None:
    """Start watching, whether or not transformers is imported yet. A second call does nothing."""
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, _Finder())
    for name in _WATCHERS.keys() & sys.modules.keys():
        _watch(name, sys.modules[name])
