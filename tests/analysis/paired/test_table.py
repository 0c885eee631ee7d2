import pytest

import betabayes as bb


@pytest.mark.parametrize(("item_count", "expected"), [(30, False), (58, False), (59, True)])
def test_noninferiority_needs_enough_items_to_detect_margin(item_count, expected):
    # An arm that fails 5% of the control's passes shows no discordant item with probability 0.95^n.
    outcomes = [1] * 20 + [0] * (item_count - 20)
    result = bb.compare_paired({"old": outcomes, "new": outcomes}, margin=0.05)
    assert result.is_noninferior["new"] is expected
