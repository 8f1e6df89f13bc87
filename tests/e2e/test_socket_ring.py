"""Calls on sockets that need not wait stay in the guest, and have the results that they have on Linux."""

import os

import pytest

CPU_MODELS = ["fixed"] if "VGRID_NO_FAST_PATH" in os.environ else ["fixed", "measured"]


def run(desk, program, how, *flags, cpu="fixed"):
    desk.add(program)
    result = desk.on_one_host([f"/grid/input/{program}", how], *flags, cpu=cpu, host={"cores": 4})
    assert result.out() == desk.natively(desk.folder / program, how)
    return result


# Each of 1,000 rounds has a nap, and four times as many calls as this on sockets.
@pytest.mark.parametrize(("how", "calls"), [("datagrams", 3), ("server", 4)])
@pytest.mark.parametrize("program", ["messages", "messages-static"])
@pytest.mark.parametrize("cpu", CPU_MODELS)
def test_most_calls_take_no_turn(desk, cpu, program, how, calls):
    result = run(desk, program, how, cpu=cpu)
    assert result.rows("SELECT turns FROM workers")[0][0] < 1000 + 4000 * calls / 3


@pytest.mark.parametrize("how", ["order", "failures", "crash"])
@pytest.mark.parametrize("cpu", CPU_MODELS)
def test_as_on_linux(desk, cpu, how):
    run(desk, "messages", how, cpu=cpu)


def test_a_trace_shows_each_call_and_changes_no_time(desk):
    plain, traced = (run(desk, "messages", "datagrams", *flags) for flags in ([], ["--trace-calls"]))
    assert plain.summary["fingerprint"] == traced.summary["fingerprint"]
    trace = (traced.folder / "calls/solo.lab.log").read_text()
    assert [trace.count(f" {call}(") for call in ("sendto", "sendmsg", "recvfrom", "recvmsg")] == [2000] * 4
