"""A read-only mapping from arm name to value."""

from typing import Any, NoReturn


class ByArm(dict[Any, Any]):
    """A read-only dict. `frozendict` is not a dict, so `pandas.DataFrame` would read only its keys."""

    def _reject_mutation(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("a result cannot be changed; copy it with dict(...)")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _reject_mutation

    def __reduce__(self) -> tuple[Any, ...]:
        return ByArm, (dict(self),)
