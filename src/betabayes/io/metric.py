"""The name of the metric that a source's columns measure."""

from collections.abc import Mapping
from typing import Any


def get_metric_name(options: Mapping[str, Any]) -> str | None:
    """Return the outcome or successes column in the reader's `options`, such as "status = paid", or None."""

    def join_values(name: str, separator: str) -> str:
        value = options.get(name)
        values = value if isinstance(value, list | tuple | set) else [] if value is None else [value]
        return separator.join(map(str, values))

    outcome, success = join_values("outcome", ", "), join_values("success", " or ")
    if outcome and success:
        return f"{outcome} = {success}"
    return outcome or join_values("successes", " + ") or None
