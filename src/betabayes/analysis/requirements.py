"""Gates on a comparison of any model: a required winner, and required non-inferiority."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from betabayes.analysis.protocol import ArmDecisions, ComparisonResult
from betabayes.analysis.verdict import format_names
from betabayes.reporting.escaping import format_label


class RequirementCheck(NamedTuple):
    """The result of `check_requirements`. It is true if every requirement is met.

    Attributes
    ----------
    is_met
        Whether every requirement holds in every test.
    sentences
        The outcome of each requirement, as a report states it.

    Examples
    --------
    >>> bool(check_requirements(compare([Beta(37, 25), Beta(46, 16)]), win="A"))
    False
    """

    is_met: bool
    sentences: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.is_met


def check_requirements(
    result: ComparisonResult, *, win: Hashable = None, noninferior: bool = False
) -> RequirementCheck:
    """Check the gates of `betabayes compare --require-win` and `--require-noninferior`.

    Parameters
    ----------
    result
        The result of `compare`, `compare_metrics` or another comparison of arms.
    win
        The arm that must win every test.
    noninferior
        If True, every treatment arm of every test must be non-inferior to the control. Only a comparison
        with a margin can show that.

    Returns
    -------
    RequirementCheck
        Whether the requirements are met, and a sentence on each.

    Raises
    ------
    ValueError
        If no requirement is given, `result` is not a comparison, or no test has the arm `win`.

    Examples
    --------
    >>> result = compare({"old": Beta(851, 151), "new": Beta(871, 131)}, margin="3pt")
    >>> check_requirements(result, noninferior=True).sentences
    ('Requirement met: new is non-inferior to the control.',)
    """
    if not hasattr(result, "get_decisions"):
        raise ValueError(f"result must be a comparison, such as compare returns, not {result!r:.60}")
    if win is None and not noninferior:
        raise ValueError("no requirement was given; pass win=ARM or noninferior=True")
    decisions = result.get_decisions()
    checks = [] if win is None else [_check_win(decisions, str(win))]
    if noninferior:
        checks.append(_check_noninferiority(decisions))
    sentences = (f"Requirement {'met' if is_met else 'not met'}: {finding}." for is_met, finding in checks)
    return RequirementCheck(all(is_met for is_met, _ in checks), tuple(sentences))


def _check_win(decisions: Sequence[ArmDecisions], arm: str) -> tuple[bool, str]:
    arms = list(dict.fromkeys(name for test in decisions for name in (test.control, *test.treatments)))
    if arm not in arms:
        raise ValueError(f"the required winner {arm!r} is not an arm; the arms are {format_names(arms)}")
    failed_tests = [test.name for test in decisions if test.winner != arm]
    verb = "does not win" if failed_tests else "wins"
    return not failed_tests, f"{format_label(arm)} {verb}{_format_scope(failed_tests, len(decisions))}"


def _check_noninferiority(decisions: Sequence[ArmDecisions]) -> tuple[bool, str]:
    failures = [
        (test.name, arm) for test in decisions for arm in test.treatments if arm not in test.noninferior
    ]
    failed_tests = list(dict.fromkeys(name for name, _ in failures))
    named_arms = [arm for _, arm in failures] or [arm for test in decisions for arm in test.treatments]
    arms = list(dict.fromkeys(named_arms))
    verb = ("is" if len(arms) == 1 else "are") + (" not shown to be" if failures else "")
    scope = _format_scope(failed_tests, len(decisions))
    return bool(arms) and not failures, f"{format_names(arms)} {verb} non-inferior to the control{scope}"


def _format_scope(failed_tests: Sequence[str], test_count: int) -> str:
    if test_count == 1:
        return ""
    return f" in {format_names(failed_tests)}" if failed_tests else " in every test"
