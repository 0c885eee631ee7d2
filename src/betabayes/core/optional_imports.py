"""Error reporting for the dependencies of optional extras."""

from collections.abc import Iterator
from contextlib import contextmanager

_PACKAGES_BY_EXTRA = {"mcmc": "arviz-stats numpyro pandas xarray", "graph": "pygraphviz"}


@contextmanager
def require_extra(extra: str, feature: str) -> Iterator[None]:
    """Replace a `ModuleNotFoundError` in the block with one that names `feature` and the install command."""
    try:
        yield
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            f"{feature} requires the {extra} extra: run pip install '.[{extra}]' in a checkout of betabayes,"
            f" or pip install {_PACKAGES_BY_EXTRA[extra]}"
        ) from None
