"""The warning for a sample that fails its convergence checks."""


class SamplingWarning(UserWarning):
    """The draws may not represent the posterior. The message lists the failed checks.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=SamplingWarning):
    ...     fit = dag_create().dag_node("p", rhs="beta(2, 2)").infer()
    """
