"""The example for HTCondor, on hosts whose root is Debian 13."""

import os
from collections import Counter

import pytest

pytestmark = pytest.mark.both_networks

DEBIAN_13 = os.environ.get("VGRID_TEST_CONDOR_ROOT")


@pytest.mark.skipif(
    not DEBIAN_13,
    reason="set VGRID_TEST_CONDOR_ROOT to a folder from `configs/make-root FOLDER trixie condor`",
)
def test_a_pool_runs_a_batch(grid):
    result = grid.example("htcondor", root=DEBIAN_13)
    assert Counter(result.out("batch").splitlines()[-8:]) == {"worker1.west grid": 4, "worker2.east grid": 4}
    # Eight jobs of a minute take two rounds on four cores. Matching and transfers take less than another.
    assert 120 < result.took("batch") < 180
