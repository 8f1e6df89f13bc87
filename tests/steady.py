"""Holds measured times against the machine's own, on a machine that may be doing other things."""

import subprocess

from pytest import approx


def check_ratio(measure, expected, rel):
    """A disturbance can spoil any one measurement. A fault of vgrid's spoils each."""
    ratios = []
    while len(ratios) < 7 and approx(expected, rel=rel) not in ratios:
        ratios.append(measure())
    assert min(ratios, key=lambda ratio: abs(ratio - expected)) == approx(expected, rel=rel), ratios


def natively(*command, **variables):
    """The seconds that a program prints. Of many runs of milliseconds, some are not interrupted."""
    outputs = (subprocess.check_output(command, env=variables, text=True) for _ in range(20))
    return min(float(output.removeprefix("seconds=")) for output in outputs)
