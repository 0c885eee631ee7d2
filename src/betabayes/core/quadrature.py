"""Gaussian quadrature rules for discrete measures."""

from itertools import pairwise

import numpy as np

from betabayes.core.validation import FloatArray

_NODES_PER_OCTAVE = 10  # each node divides the error by 34


def compute_octave_rule(points: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return a Gauss rule for each octave of the sorted, distinct `points`, joined into one.

    It sums a function that has no singularity in the right half-plane to double precision.
    """
    if len(points) <= _NODES_PER_OCTAVE:
        return points, weights
    edges = [0, *(np.flatnonzero(np.diff(np.frexp(points)[1])) + 1), len(points)]
    rules = [compute_gauss_rule(points[i:j], weights[i:j], _NODES_PER_OCTAVE) for i, j in pairwise(edges)]
    return np.concatenate([rule[0] for rule in rules]), np.concatenate([rule[1] for rule in rules])


def compute_gauss_rule(points: FloatArray, weights: FloatArray, size: int) -> tuple[FloatArray, FloatArray]:
    """Return at most `size` nodes and weights that match the moments of degree below 2 * `size`.

    The points must be sorted and distinct. This is Lanczos's recurrence, then Golub and Welsch (1969).
    """
    if len(points) <= size:
        return points, weights
    total_weight = weights.sum()
    center = 0.5 * (points[-1] + points[0])
    radius = 0.5 * (points[-1] - points[0])
    scaled, vector = (points - center) / radius, np.sqrt(weights / total_weight)
    previous_vector, off_diagonal, jacobi = vector, 0.0, np.zeros((size + 1, size))
    for degree in range(size):
        next_vector = scaled * vector - off_diagonal * previous_vector
        jacobi[degree, degree] = (next_vector * vector).sum()
        next_vector -= jacobi[degree, degree] * vector
        jacobi[degree + 1, degree] = off_diagonal = np.sqrt((next_vector * next_vector).sum())
        if off_diagonal < 1e-10:  # the measure has at most degree + 1 effective points, so the rule is exact
            break
        previous_vector, vector = vector, next_vector / off_diagonal
    nodes, vectors = np.linalg.eigh(jacobi[: degree + 1, : degree + 1])
    return center + radius * nodes, total_weight * vectors[0] ** 2
