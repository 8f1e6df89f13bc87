"""The example for XRootD."""

import re


def test_a_redirector_leads_to_two_servers(grid):
    result = grid.example("xrootd")
    assert result.out("fetch") == "store1.west\nstore2.east\n"
    assert re.fullmatch(r"(store1.west|store2.east):1094 Server ReadWrite ?\n", result.out("round-trip"))
