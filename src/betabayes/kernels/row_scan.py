"""Sequential loops over a table's rows, for `ArrayLoop`. Each writes its results to its last arguments."""

from typing import Any

type Array = Any  # a NumPy array if compiled, and a memoryview of it otherwise

# The bits of a row's flags: it equals a neighbor in both counts; it may equal a longer run in trials.
_IS_DUPLICATE, _IS_CANDIDATE = 1, 2
_MAX_CACHED_SLOTS, _PREFETCH_COUNT = 1 << 14, 256
_WINDOW = 4  # the number of neighbors that the vectorized test reads


def assign_codes(
    keys: Array, slots: Array, row_counts: Array, state: Array, codes: Array, new_rows: Array
) -> None:
    """Number the distinct `keys` in order of first appearance, by linear probing on their low bits.

    A row of `slots` is (key, code + 1), or zeros if it is free; their number is a power of two. `state` is
    (next row, number of codes, number of `new_rows`, scratch). `new_rows` receives the first row of each new
    code. The loop stops early if `row_counts`, which is shorter than `slots`, has no element for a new code.
    """
    mask, row, code_count, new_count = len(slots) - 1, state[0], state[1], state[2]
    while row < len(keys):
        if mask > _MAX_CACHED_SLOTS and not row % _PREFETCH_COUNT:
            # Independent loads overlap their cache misses. The stored sum keeps them from being removed.
            for following_key in keys[row : row + _PREFETCH_COUNT]:
                state[3] += slots[following_key & mask, 1]
        key = keys[row]
        slot = key & mask
        while slots[slot, 0] != key and slots[slot, 1]:
            slot = (slot + 1) & mask
        if not slots[slot, 1]:
            if code_count == len(row_counts):
                break
            slots[slot, 0], slots[slot, 1], new_rows[new_count] = key, code_count + 1, row
            code_count, new_count = code_count + 1, new_count + 1
        codes[row] = code = slots[slot, 1] - 1
        row_counts[code] += 1
        row += 1
    state[0], state[1], state[2] = row, code_count, new_count


def accumulate_counts(codes: Array, successes: Array, trials: Array, sums: Array) -> None:
    """Update each code's row of `sums`: the sums of successes and of trials, then their maxima."""
    for row in range(len(codes)):
        code, row_successes, row_trials = codes[row], successes[row], trials[row]
        sums[code, 0] += row_successes
        sums[code, 1] += row_trials
        sums[code, 2] = max(sums[code, 2], row_successes)
        sums[code, 3] = max(sums[code, 3], row_trials)


def match_runs(successes: Array, trials: Array, flags: Array, matches: Array, tallies: Array) -> None:
    """Find the rows whose counts equal the sums over a run just above or below. Trials must be positive.

    `flags` must be 0, and becomes 1 for a row that equals a neighbor.

    A row of `matches` is (row, run length, run's successes), for a run of two or more rows that is equal in
    trials and within 0.5 in successes. `tallies` has a column for runs of two and one for longer runs, and
    counts in its rows: the rows that are large enough, the runs equal in trials, and the `matches`.
    """
    count = max(len(trials) - _WINDOW, 0)
    for step in (1, -1):
        first_row = 0 if step > 0 else len(trials) - count
        _flag_candidates(successes, trials, flags[first_row : first_row + count], tallies, first_row, step)
        for row in range(len(trials)):
            if flags[row] >= _IS_CANDIDATE:
                _match_run(successes, trials, flags, matches, tallies, row, step, False)
        for edge_row in range(len(trials) - count):
            _match_run(successes, trials, flags, matches, tallies, edge_row + count * (step > 0), step, True)


def _flag_candidates(
    successes: Array, trials: Array, flags: Array, tallies: Array, first_row: int, step: int
) -> None:
    """Test the rows from `first_row` without branches. Shifted slices let the compiler vectorize the loop."""
    successes0, successes1 = successes[first_row:], successes[first_row + step :]
    trials0, trials1, trials2 = trials[first_row:], trials[first_row + step :], trials[first_row + 2 * step :]
    trials3, trials4 = trials[first_row + 3 * step :], trials[first_row + 4 * step :]
    pair_count = long_count = 0
    for i in range(len(flags)):
        target, sum2 = trials0[i], trials1[i] + trials2[i]
        sum3 = sum2 + trials3[i]
        is_duplicate = (target == trials1[i]) & (successes0[i] == successes1[i])
        is_candidate = (target == sum2) | (target == sum3) | (target >= sum3 + trials4[i])
        flags[i] |= _IS_DUPLICATE * is_duplicate | _IS_CANDIDATE * is_candidate
        pair_count, long_count = pair_count + (target >= sum2), long_count + (target >= sum3)
    tallies[0, 0] += pair_count
    tallies[0, 1] += long_count


def _match_run(
    successes: Array,
    trials: Array,
    flags: Array,
    matches: Array,
    tallies: Array,
    row: int,
    step: int,
    is_edge: bool,
) -> None:
    """Extend a run from `row`. A row is revisited only by rows that double the sum, so at most 50 times."""
    flags[row] &= _IS_DUPLICATE
    other, length, run_successes, run_trials = row + step, 0, 0, 0
    while run_trials < trials[row] and 0 <= other < len(trials):
        run_successes, run_trials = run_successes + successes[other], run_trials + trials[other]
        other, length = other + step, length + 1
        if is_edge and length > 1 and run_trials <= trials[row]:  # `_flag_candidates` skips these rows
            tallies[0, length - 2] += 1
    if run_trials != trials[row]:
        return
    if length == 1:
        flags[row] |= _IS_DUPLICATE * (run_successes == successes[row])
        return
    tallies[1, int(length > 2)] += 1
    if abs(run_successes - successes[row]) <= 0.5:
        index = tallies[2, 0] + tallies[2, 1]
        matches[index, 0], matches[index, 1], matches[index, 2] = row, length, run_successes
        tallies[2, int(length > 2)] += 1
