"""A sheet's numbers as their formats show them, which is how a text quotes them."""

import math
import re
from typing import Any

_DECORATION = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].|[$€£¥ ]')
_PLAIN_FORMAT = re.compile(r"(?P<grouped>#,#*)?#*(?P<whole>0+)(?:\.(?P<decimals>0+))?(?P<percent>%?)")


class ShownNumber(str):
    """It goes back into a sheet as the number that it was."""

    number: float
    number_format: str


def as_shown(number: float, number_format: str) -> Any:
    """Without any currency. A number stays one where its format adds nothing, or would round it.

    >>> [as_shown(*each) for each in [(12.5, "0.00"), (123, "00000"), (1200, '"$"#,##0'), (0.15, "0%"), (1.25, "0.0")]]
    ['12.50', '00123', '1,200', '15%', 1.25]
    """
    if not (parts := _PLAIN_FORMAT.fullmatch(_DECORATION.sub("", number_format.partition(";")[0]))):
        return number
    value, decimals = abs(number) * (100 if parts["percent"] else 1), len(parts["decimals"] or "")
    width = len(parts["whole"]) + (decimals and decimals + 1)
    shown = ShownNumber(
        f"{'-' * (number < 0)}{value:0{width}{',' * bool(parts['grouped'])}.{decimals}f}{parts['percent']}"
    )
    if shown == str(number) or not math.isclose(round(value, decimals), value, rel_tol=1e-12):
        return number
    shown.number, shown.number_format = number, number_format
    return shown
