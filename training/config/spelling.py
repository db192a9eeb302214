"""Numbers and booleans as people spell them, read by pydantic."""

from typing import Any

from pydantic import FiniteFloat, TypeAdapter, ValidationError

_BOOLEAN, _WHOLE, _FLOAT = TypeAdapter(bool), TypeAdapter(int), TypeAdapter(FiniteFloat)


def as_type_of(default: Any, value: Any) -> Any:
    """Convert `value` to the type of `default`: `"yes"` to `True`, `"2"` to `2.0`, or `"1e6"` to `1000000`.

    What does not convert is left for its checker to refuse.
    """
    if isinstance(default, list | tuple) and default and isinstance(value, list):
        return [as_type_of(default[0], item) for item in value]
    if isinstance(default, bool):
        return _coerced(_BOOLEAN, value)
    if isinstance(value, bool) or not isinstance(default, int | float):  # To pydantic, `true` is 1.
        return value
    number = _coerced(_FLOAT, value)
    if isinstance(default, float) or not isinstance(number, float):
        return number
    whole = _coerced(_WHOLE, value)  # It keeps every digit of a long seed, but does not read "1e6".
    return whole if isinstance(whole, int) else _coerced(_WHOLE, number)


def _coerced(adapter: TypeAdapter[Any], value: Any) -> Any:
    try:
        return adapter.validate_python(value)
    except ValidationError:
        return value
