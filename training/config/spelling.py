"""Numbers and booleans as people spell them. What spells neither is left for its checker to refuse."""

import re
from decimal import Decimal
from typing import Any

NUMBER = re.compile(r"[+-]?(\d+(_\d+)*\.?\d*|\.\d+)(_\d+)*([eE][+-]?\d{1,3})?", re.ASCII)
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def as_number(value: Any) -> Any:
    """Convert `value` to the number that it spells, or return it unchanged if it spells none.

    `"1e6"`, `"1_000_000"` and `1e6` all give the int 1000000, and `"3e-4"` gives a float.
    """
    if isinstance(value, str) and len(value) < 100 and NUMBER.fullmatch(value.strip()):
        exact = Decimal(value.strip())
        return int(exact) if exact == exact.to_integral_value() and abs(exact) < 2**64 else float(exact)
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**64 else value


def as_type_of(default: Any, value: Any) -> Any:
    """Convert an option's `value` to the type of its `default`: `"yes"` to `True`, or `"2"` to `2.0`."""
    if isinstance(default, list | tuple) and default and isinstance(value, list):
        return [as_type_of(default[0], item) for item in value]
    if isinstance(default, bool):
        return _BOOLEANS.get(value.strip().lower(), value) if isinstance(value, str) else value
    if isinstance(default, float) and type(number := as_number(value)) is int and abs(number) < 2**64:
        return float(number)
    return as_number(value) if isinstance(default, int | float) else value
