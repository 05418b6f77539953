import gc

import pytest
from tiny import ROWS


def test_the_collector_gets_its_settings_back(one_stage):
    usual, during = gc.get_threshold(), []
    hook = one_stage.pipeline.model.register_forward_hook(lambda *seen: during.append(gc.get_threshold()))
    one_stage.pipeline(ROWS)
    hook.remove()
    assert during[0] > usual == gc.get_threshold()
    with pytest.raises(ValueError, match="is missing"):
        one_stage.pipeline([*ROWS, {}])
    assert gc.get_threshold() == usual
