"""Saved priors: the JSON files that `--json` writes and `--prior` reads."""

from os import PathLike
from pathlib import Path

from betabayes.analysis.priors.prior import HALDANE, Prior, check_prior_shapes
from betabayes.distributions.beta import Beta
from betabayes.reporting.json import build_prior_fields, encode_json, parse_saved_components
lazy from betabayes.distributions.mixture import Mixture

MAX_COMPONENTS = 100
_MAX_FILE_BYTES = 2**30


def read_saved_prior(path: Path) -> Prior:
    """Read a file of any format. Errors refer to the file as "it"."""
    with path.open("rb") as file:
        saved = file.read(_MAX_FILE_BYTES + 1)
    if len(saved) > _MAX_FILE_BYTES:
        raise ValueError("it is larger than 1 GiB")
    components = parse_saved_components(saved)
    if components == [(0, 0, 1)]:
        return HALDANE
    if len(components) > MAX_COMPONENTS:
        raise ValueError(f"it has {len(components):,} components, and the limit is {MAX_COMPONENTS}")
    alpha, beta, weights = zip(*components, strict=True)
    check_prior_shapes(alpha, beta)
    return (
        Prior.from_distribution(Mixture(Beta(alpha, beta), weights))
        if len(alpha) > 1
        else Prior(*alpha, *beta)
    )


def load_prior(path: str | PathLike[str]) -> Beta[float] | Mixture[float]:
    """Read the prior from a file written by `save_prior`, or by a command's `--json`.

    Parameters
    ----------
    path
        The JSON file.

    Returns
    -------
    Beta or Mixture
        The prior, for `prior=` or for `update`.

    Raises
    ------
    OSError
        If the file cannot be read.
    ValueError
        If the file holds no proper prior, or has a newer format.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     save_prior(Beta(2, 6), path := pathlib.Path(directory, "prior.json"))
    ...     load_prior(path)
    Beta(2, 6)
    """
    try:
        return read_saved_prior(Path(path)).to_distribution("load_prior")
    except ValueError as error:
        raise ValueError(f"{str(path)!r} is not a saved prior: {error}") from None


def save_prior(prior: Beta[float] | Mixture[float], path: str | PathLike[str]) -> None:
    """Write a prior to a JSON file that `load_prior` and `--prior` read.

    Parameters
    ----------
    prior
        One `Beta`, or one `Mixture` of at most 100 components.
    path
        The file, which is replaced if it exists.

    Raises
    ------
    OSError
        If the file cannot be written.
    ValueError
        If `prior` is an array, has too many components, or has a shape above 1e15.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     save_prior(Beta(30, 970).robust(0.2), path := pathlib.Path(directory, "prior.json"))
    ...     load_prior(path).weights
    array([0.8, 0.2])
    """
    validated = Prior.from_distribution(prior)
    components = validated.get_components()
    check_prior_shapes(components.alpha, components.beta)
    if len(components) > MAX_COMPONENTS:
        raise ValueError(f"prior has {len(components):,} components, and the limit is {MAX_COMPONENTS}")
    Path(path).write_text(encode_json(build_prior_fields(validated)) + "\n", encoding="utf-8")
