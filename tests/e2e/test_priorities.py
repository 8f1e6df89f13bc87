"""Nice values, policies and affinity: the calls, and the shares that they give."""

import json

from pytest import approx

PYTHON = "/usr/bin/python3"


def scene(grid, name, **options):
    grid.add("priorities.py")
    return json.loads(grid.on_one_host([PYTHON, "/grid/input/priorities.py", name], **options).out())


def test_an_unprivileged_guest_is_answered_as_by_linux(grid):
    seen = scene(grid, "unprivileged", job={"user": "nobody"})
    assert seen == json.loads(grid.natively(PYTHON, grid.folder / "priorities.py", "unprivileged"))


def test_root_may_do_all_and_others_what_their_limits_allow(grid):
    assert scene(grid, "privileged") == {
        "limited": [[None, "EACCES", None, "EPERM"], ["EPERM", "EPERM"], "EPERM", "EPERM"],
        "inherited": [-31, -7, 30, 2],
        "quantum": approx(0.1),
        "reset": [20, 0, 0, 0],
    }


def test_a_change_applies_at_once_to_a_thread_that_spins(grid):
    expected = {
        "free": [1, 1],
        "pinned": [0.5, 0.5],
        "nice": [1024 / 1359, 335 / 1359],
        "real time": [0.05, 0.95],
        "in line": [0, 1],
        "round robin": [0.5, 0.5],
    }
    seen = scene(grid, "shares", host={"cores": 2})
    assert seen == {name: approx(rates, abs=1e-4) for name, rates in expected.items()}


def test_fifo_threads_run_in_order_until_they_yield(desk):
    assert scene(desk, "order", host={"cores": 1}) == ["aaabbb", "ababab"]
