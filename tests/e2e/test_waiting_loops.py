"""Skipping a waiting loop never changes what it computes. The loops are made at random, by guests/loops.py.

VGRID_TEST_SEEDS=N tries N seeds in place of one. A failure shows the source of each loop that went wrong.
"""

import os
import statistics
import subprocess

import pytest
from guests.loops import generate, program

SEEDS = range(int(os.environ.get("VGRID_TEST_SEEDS", "1")))
# Times are in microseconds. Before its first round, a loop wakes and reads up to four clocks.
FIXED_SLACK = 20
# Under `measured`, calls and wake-ups take this machine's time. A missed window costs 3 ms or more.
MEASURED_SLACK = 500

pytestmark = [pytest.mark.parametrize("level", ["-O0", "-O2"]), pytest.mark.parametrize("seed", SEEDS)]


def build(desk, seed, level, fixed):
    loops = generate(f"{seed}{level}", fixed)
    desk.add("loops.h")
    (desk.folder / "loops.c").write_text(program(loops))
    subprocess.run(["cc", level, "-pthread", "-o", "loops", "loops.c"], cwd=desk.folder, check=True)
    return loops


def outcomes_in(output):
    lines = [dict(word.split("=") for word in line.split()) for line in output.splitlines()]
    kinds = {"reason": str, "end": float, "last": float, "gap": float}
    return [{name: kinds.get(name, int)(value) for name, value in line.items()} for line in lines]


def run(desk, loops, cpu, *flags, skipping=True):
    """Returns each loop's outcome, and the turns that the run took."""
    desk.as_user["env"].pop("VGRID_NO_LOOP_SKIPPING", None)
    if not skipping:
        desk.as_user["env"]["VGRID_NO_LOOP_SKIPPING"] = "1"
    command = ["/grid/input/loops", *(str(loop.number) for loop in loops)]
    result = desk.on_one_host(command, *flags, cpu=cpu, host={"cores": 2}, job={"timeout": "20 s"})
    ((turns,),) = result.rows("SELECT sum(turns) FROM workers")
    return outcomes_in(result.out()), turns


def rounds_by_counter(loop, outcome):
    return [counter.rounds(outcome[counter.name]) for counter in loop.counters]


def against_theory(loop, outcome, slack):
    """Yields what is wrong with one outcome."""
    late, end = loop.lag + slack, outcome["end"]
    rounds = rounds_by_counter(loop, outcome)
    if outcome["reason"] != loop.reason:
        yield f"the reason should be {loop.reason}"
    if len(set(rounds)) > 1 or any(count % 1 or count == 0 for count in rounds):
        yield f"the counters give these rounds: {rounds}"
    if loop.bound and set(rounds) != {loop.bound}:
        yield f"it should make {loop.bound} rounds"
    if loop.due:
        due = max(end // loop.due, 1) * loop.due if loop.recurs else loop.due
        # The program times the cycle counter itself, and gettimeofday rounds down.
        if not due * 0.999 - 1 <= end <= due + late:
            yield f"it should end from {due} to {due + late:.0f}"
    if "last" in outcome and not end - late <= outcome["last"] <= end * 1.001:
        yield "the last reading should be of the last rounds"
    if "gap" in outcome and not 0 < outcome["gap"] <= late:
        yield f"no gap should be over {late:.0f}"
    if "ticks" in outcome and not -0.01 <= outcome["last"] / loop.tick - outcome["ticks"] <= 1.01:
        yield f"there should be a tick in every {loop.tick}"


def against_every_round(loop, outcome, expected):
    """Yields where an outcome differs from that of running every round.

    The cost of each call varies, so two runs agree only to 1% and one period of the loop's gates.
    """
    rounds = rounds_by_counter(loop, outcome)[:1]
    if loop.recurs:
        # The two runs may end at different ticks, so only their pace can agree.
        expected_rounds = [rounds_by_counter(loop, expected)[0] * outcome["end"] / expected["end"]]
    else:
        expected_rounds = rounds_by_counter(loop, expected)[:1]
        margins = {"end": loop.lag, "last": loop.lag, "gap": loop.lag, "ticks": 1}
        for name, margin in margins.items():
            if name in outcome and abs(outcome[name] - expected[name]) > 0.01 * expected[name] + margin:
                yield f"{name} should be near {expected[name]}"
    for count, wanted in zip(rounds, expected_rounds, strict=True):
        if abs(count - wanted) > 0.01 * wanted + loop.period:
            yield f"it made {count:.0f} rounds, and should make about {wanted:.0f}"


def complaint(loop, outcome, faults):
    """This is empty if there are no faults."""
    faults = "; ".join(faults)
    return faults and f"{faults}\n{outcome}\n{loop.source}\n"


def check(complaints):
    if any(complaints):
        pytest.fail("".join(complaints), pytrace=False)


def compare_with_every_round(desk, loops, *flags):
    """Returns the turns with and without skipping."""
    expected, all_turns = run(desk, loops, "fixed", *flags, skipping=False)
    outcomes, turns = run(desk, loops, "fixed", *flags)
    complaints = []
    for loop, outcome, wanted in zip(loops, outcomes, expected, strict=True):
        unskipped = (f"without skipping, {fault}" for fault in against_theory(loop, wanted, FIXED_SLACK))
        faults = [*against_theory(loop, outcome, FIXED_SLACK), *against_every_round(loop, outcome, wanted)]
        complaints.append(complaint(loop, wanted, unskipped) or complaint(loop, outcome, faults))
    check(complaints)
    return turns, all_turns


def test_plain_loops_are_skipped_and_end_as_if_they_had_run(desk, seed, level):
    loops = [loop for loop in build(desk, seed, level, fixed=True) if loop.plain]
    # Without the fast path each call is a turn, so the turns show how many rounds were run.
    turns, all_turns = compare_with_every_round(desk, loops, "--no-fast-path")
    assert turns < all_turns / 5


def test_intricate_loops_end_as_if_they_had_run(desk, seed, level):
    compare_with_every_round(desk, [loop for loop in build(desk, seed, level, fixed=True) if not loop.plain])


def test_loops_end_when_they_should_under_measured(desk, seed, level):
    loops = build(desk, seed, level, fixed=False)
    # A disturbed machine can spoil any one loop. A fault of vgrid's spoils the same loop each time.
    for _ in range(3):
        outcomes, _ = run(desk, loops, "measured")
        complaints = [
            complaint(loop, outcome, against_theory(loop, outcome, MEASURED_SLACK))
            for loop, outcome in zip(loops, outcomes, strict=True)
        ]
        loops = [loop for loop, text in zip(loops, complaints, strict=True) if text]
        if not loops:
            break
    check(complaints)


def test_a_tick_falls_between_two_readings_whatever_a_reading_costs(desk, seed, level):
    """From its second time on, the loop is emulated from its first round."""
    number = str(build(desk, seed, level, fixed=False)[-1].number)
    for cost in range(20, 36):
        calibration = {"calls": {"clock": f"{cost} ns", "thousand_instructions": "300 ns"}}
        command = ["/grid/input/loops", *[number] * 3]
        result = desk.on_one_host(command, cpu="measured", job={"timeout": "5 s"}, calibration=calibration)
        ends = [outcome["end"] for outcome in outcomes_in(result.out())]
        assert len(ends) == 3 and statistics.median(end % 2000 for end in ends) < MEASURED_SLACK
