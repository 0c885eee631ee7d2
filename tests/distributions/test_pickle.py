"""Pickles written by the first release still load. The fixture maps each protocol to hexadecimal bytes."""

import json
import pickle
from pathlib import Path

import pytest

from betabayes import Beta

PICKLES = json.loads(Path(__file__).with_name("released_pickles.json").read_text(encoding="utf-8"))
EXPECTED = {
    "scalar": Beta(22, 0.5),
    "array": Beta([19, 27], [112, 86]),
    "broadcast": Beta([[2], [2]], [1, 2, 3]),
}


@pytest.mark.parametrize("protocol", ["2", "5"])
@pytest.mark.parametrize("case", EXPECTED)
def test_released_pickle_loads_as_equal_beta(case, protocol):
    actual = pickle.loads(bytes.fromhex(PICKLES[case][protocol]))
    assert (type(actual), actual, actual.shape) == (Beta, EXPECTED[case], EXPECTED[case].shape)
    assert not actual.shape or not actual.alpha.flags.writeable
