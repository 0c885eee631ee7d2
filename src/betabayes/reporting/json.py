"""The JSON document that every command prints with `--json`, and that `--prior` reads back."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from betabayes.distributions.beta import Beta
lazy from betabayes.distributions.mixture import Mixture

# A document has the lowest format that holds its prior, so an older reader rejects it rather than misread it.
BETA_FORMAT, MIXTURE_FORMAT = 1, 2

encode_json = json.JSONEncoder(allow_nan=False).encode


def as_records(columns: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """Transpose `columns` into one dictionary per row."""
    lists = (values.tolist() if isinstance(values, np.ndarray) else values for values in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def replace_nonfinite(value: float | None) -> float | None:
    """Replace NaN and infinities, which strict JSON cannot represent, with None."""
    return value if value is not None and math.isfinite(value) else None


def parse_saved_components(saved: bytes) -> list[tuple[float, float, float]]:
    """Return (alpha, beta, weight) of each component of a saved prior. Every release must read format 1."""
    try:
        # Given bytes, json detects the encoding, such as the UTF-16 of a PowerShell redirection.
        document = json.loads(saved, parse_int=float)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON ({error})") from None
    match document:
        case {"format": float(version)} if version > MIXTURE_FORMAT:
            raise ValueError(f"it has format {version:g}, which needs a newer betabayes")
        case {"format": float(1), "prior": {"alpha": float(alpha), "beta": float(beta)}}:
            return [(alpha, beta, 1.0)]
        case {"format": float(2), "prior_components": [_, *_] as components}:
            return list(map(_parse_component, components))
        case {"format": float(1), "prior": None | {"alpha": None, "beta": None}}:
            raise ValueError("it holds no prior, because its fit found none in the data")
        case {"format": float(2)}:
            raise ValueError('it lacks the list "prior_components", which format 2 requires')
    raise ValueError('it lacks "format": 1 or the "prior" with its "alpha" and "beta", which --json writes')


def _parse_component(component: object) -> tuple[float, float, float]:
    match component:
        case {"alpha": float(alpha), "beta": float(beta), "weight": float(weight)} if 0 <= weight < math.inf:
            return alpha, beta, weight
    raise ValueError(
        f'each component needs "alpha", "beta" and a "weight" of 0 or more, not {component!r:.80}'
    )


class PriorFields(Protocol):
    """The shapes of a prior, which may be NaN, and the mixture that supersedes them, if any."""

    @property
    def alpha(self) -> float: ...

    @property
    def beta(self) -> float: ...

    @property
    def mixture(self) -> Mixture[float] | None: ...


def build_prior_fields(prior: Beta | PriorFields | None) -> dict[str, Any]:
    """Return the fields "format", "prior" and, for a mixture, "prior_components"."""
    shapes = {name: replace_nonfinite(getattr(prior, name, None)) for name in ("alpha", "beta")}
    if prior is None or isinstance(prior, Beta) or (mixture := prior.mixture) is None:
        return {"format": BETA_FORMAT, "prior": shapes}
    columns = {"alpha": mixture.components.alpha, "beta": mixture.components.beta, "weight": mixture.weights}
    return {"format": MIXTURE_FORMAT, "prior": shapes, "prior_components": as_records(columns)}


class Document(NamedTuple):
    """The content of a command's JSON output.

    `prior` is None if no Beta was fitted, so that a saved file never holds an arbitrary prior. A value in
    `fields` may be an iterator over chunks of a list that is too large to hold in memory.
    """

    prior: Beta | PriorFields | None
    level: float
    notes: Sequence[str]
    fields: Mapping[str, object]


def render_json(document: Document, messages: Sequence[str] = ()) -> Iterator[str]:
    """Yield strict JSON at full precision. `messages` describe the files that were read."""
    fields = {
        **build_prior_fields(document.prior),
        "level": document.level,
        **({"read": list(messages)} if messages else {}),
        "notes": list(document.notes),
        **document.fields,
    }
    # Encode before the first yield, so that an error leaves no partial output.
    encoded = {
        name: value if isinstance(value, Iterator) else encode_json(value) for name, value in fields.items()
    }
    for index, (name, value) in enumerate(encoded.items()):
        yield f"{', ' if index else '{'}{encode_json(name)}: "
        if isinstance(value, str):
            yield value
            continue
        yield "["
        for chunk_index, chunk in enumerate(filter(None, value)):
            yield (", " if chunk_index else "") + encode_json(chunk)[1:-1]
        yield "]"
    yield "}"
