"""Each small guest program prints the same on a virtual host as on Linux itself."""

import functools
import subprocess

import pytest
from conftest import ROOT, Grid

BEHAVE = ROOT / "build/tests/guests/behave"
NAMES = subprocess.run([BEHAVE], capture_output=True, text=True, check=True).stdout.split()


@functools.cache
def on_linux(name):
    output = Grid.natively(BEHAVE, name)
    assert output.endswith("done\n")
    return output


@pytest.mark.both_networks
@pytest.mark.parametrize("name", NAMES)
def test_as_on_linux(grid, name):
    grid.add("behave")
    assert grid.on_one_host(["/grid/input/behave", name]).out() == on_linux(name)


@pytest.mark.parametrize("name", NAMES)
def test_static_program_with_measured_cpu(desk, name):
    desk.add("behave-static")
    # At this speed, no hiccup of the machine adds a millisecond.
    result = desk.on_one_host(["/grid/input/behave-static", name], cpu="measured", host={"speed": "100x"})
    assert result.out() == on_linux(name)
