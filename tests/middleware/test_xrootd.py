"""The example for XRootD."""

import re

import pytest

pytestmark = pytest.mark.both_networks


def test_a_redirector_leads_to_two_servers(grid):
    result = grid.example("xrootd")
    assert result.out("fetch") == "store1.west\nstore2.east\n"
    # The copy is on one of the servers, which XRootD names by its address.
    assert re.fullmatch(r"\[::10\.[\d.]+\]:1094 Server ReadWrite ?\n", result.out("round-trip"))
