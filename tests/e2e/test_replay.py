"""A recorded run goes the same way again, and a replay that does not says where."""

import gzip
import shutil

import pytest
from conftest import Result, two_sites
from measuring import IPERF, iperf_job


def replay(grid, recorded, *flags, expect=0, input=""):
    grid.runs += 1
    folder = grid.folder / f"results/{grid.runs}"
    result = Result(grid.vgrid("replay", recorded.folder, "-o", folder, *flags, input=input), folder)
    assert result.status == expect, result.stderr
    return result


def assert_same(one, other):
    for key in ("fingerprint", "virtual_seconds", "jobs", "services"):
        assert one.summary[key] == other.summary[key]
    assert one.out() == other.out()


def record(grid, how, *flags, **options):
    grid.add("racing")
    command = ["/grid/input/racing", how]
    return grid.on_one_host(command, "--record", *flags, cpu="measured", host={"cores": 3}, **options)


@pytest.mark.parametrize("how", ["barriers", "clocks"])
def test_a_replay_has_the_times_and_output_of_its_run(grid, how):
    recorded, other = record(grid, how), record(grid, how)
    assert recorded.out() != other.out()
    assert recorded.summary["replayable"] and not recorded.summary["repeatable"]
    again = replay(grid, recorded)
    assert_same(recorded, again)
    assert_same(recorded, replay(grid, again, "--trace-calls"))


def test_the_number_of_workers_plays_no_part(desk):
    services = {"sink": {"hosts": "b1", "run": "socat TCP-LISTEN:7,fork PIPE", "ready": {"port": 7}}}
    jobs = {"main": {"hosts": "a1", "after": "sink", "run": "seq 9000 | socat -b 500 - TCP:b1:7 | cksum"}}
    experiment = two_sites(jobs, services, cpu="measured", loss="1%")
    alone, spread = desk.run(experiment, "--record"), desk.run(experiment, "--record", "--workers", 2)
    assert_same(alone, replay(desk, alone, "--workers", 2))
    assert_same(spread, replay(desk, spread))


def test_a_run_in_the_flow_model_replays_on_as_many_workers_as_it_had(desk):
    jobs = {"main": iperf_job("a1", "-t 1 -P 2")}
    spread = desk.run(two_sites(jobs, IPERF), "--network", "flow", "--workers", 2)
    again = replay(desk, spread)
    assert_same(spread, again)
    assert len(again.summary["workers"]) == 2 and "flow model" not in again.stderr
    assert "the run had 2 workers in the flow model" in replay(desk, spread, "--until", "0.1 s").stderr


def test_a_wait_for_a_lock_does_not_depend_on_the_other_hosts_of_its_worker(desk):
    jobs = {
        "main": {"hosts": "a1", "run": "flock /tmp/lock sleep 1 & sleep 0.1; flock /tmp/lock date +%N"},
        "closer": {"hosts": "b1", "at": "0.5 s", "run": "cat /etc/hosts"},
    }
    alone = desk.run(two_sites(jobs, cpu="measured"), "--record")
    assert alone.job()["end"] > 1
    assert_same(alone, replay(desk, alone, "--workers", 2))


def test_threads_that_read_the_clock_by_themselves_replay_on_other_workers(desk):
    desk.add("racing")
    jobs = {
        "main": {"hosts": "a1", "run": ["/grid/input/racing", "threaded-clocks"]},
        "other": {"hosts": "b1", "run": "ls -R /etc"},
    }
    alone = desk.run(two_sites(jobs, cpu="measured"), "--record")
    assert_same(alone, replay(desk, alone, "--workers", 2))


def test_a_set_uid_program_replays_and_so_does_what_it_starts(grid):
    command = "su -c 'grep stack /proc/self/maps; ls /etc/hosts' root"
    recorded = grid.on_one_host(command, "--record", cpu="measured")
    assert "-7ffffffff000 " in recorded.out()
    assert_same(recorded, replay(grid, recorded))


def test_a_repeatable_run_needs_no_record_and_a_measured_one_does(desk):
    fixed = desk.on_one_host("date +%N", time={"start": "now"})
    assert_same(fixed, replay(desk, fixed))
    assert "without --record" in replay(desk, desk.on_one_host("true", cpu="measured"), expect=2).stderr


def test_a_replay_stops_at_the_first_difference(desk):
    shutil.copy("/usr/bin/cat", desk.folder / "program")
    (desk.folder / "name").write_text("first\n")
    command = "/grid/input/program /grid/input/name; test -e /grid/input/flag && sleep 1; true"
    recorded = desk.on_one_host(command, "--record", cpu="measured")

    (desk.folder / "flag").touch()
    assert "on solo.lab: thread 2 of `/bin/sh -c" in replay(desk, recorded, expect=3).stderr
    (desk.folder / "name").write_text("other\n")
    assert 'job main has printed something else: "other' in replay(desk, recorded, expect=3).stderr
    shutil.copy("/usr/bin/tac", desk.folder / "program")
    assert (
        "the program of `/grid/input/program /grid/input/name` has changed"
        in replay(desk, recorded, expect=3).stderr
    )


def test_a_damaged_or_newer_record_is_refused(desk):
    recorded = record(desk, "clocks")
    turns = recorded.folder / "record/solo.lab.gz"
    turns.write_bytes(gzip.compress(gzip.decompress(turns.read_bytes())[:100]))
    assert "its record has ended" in replay(desk, recorded, expect=3).stderr
    turns.write_bytes(turns.read_bytes()[:-9])
    assert "is damaged" in replay(desk, recorded, expect=3).stderr
    (recorded.folder / "record/record.json").write_text('{"format": 2}')
    assert "is not of format 1" in replay(desk, recorded, expect=2).stderr


def test_the_summary_says_when_a_turn_had_to_be_cut(desk):
    recorded = record(desk, "alarm", job={"expect": 142})
    assert recorded.summary["not_replayable_because"] == [
        "racing on solo.lab had to be stopped between two calls, as its timer was due"
    ]
    assert (
        "cannot be replayed" in recorded.stderr
        and "cannot be replayed" in replay(desk, recorded, expect=2).stderr
    )


def test_a_write_within_a_long_turn_ends_a_wait_at_its_own_time(desk):
    recorded = record(desk, "flag-midway")
    assert float(recorded.out()) == pytest.approx(0.25, abs=0.15)
    assert_same(recorded, replay(desk, recorded))


def test_a_run_warns_where_recording_can_mislead_threads_that_poll(desk):
    assert "without --record" in record(desk, "long-rounds").stderr
    assert "without --record" not in record(desk, "threaded-clocks").stderr


def test_a_host_that_cannot_be_replayed_goes_on_with_true_times(desk):
    recorded = record(desk, "polling")
    assert not recorded.summary["replayable"] and "without --record" in recorded.stderr
    assert float(recorded.out().split()[1]) == pytest.approx(0.05, abs=0.02)


def test_a_shell_finds_the_host_as_it_was_and_takes_cores(grid):
    recorded = record(grid, "stuck", job={"files": {"/tmp/note": "hello"}}, expect=1)
    commands = """hostname; cat /tmp/note; echo; ip -o route get 192.0.2.1 2>&1 | grep -c unreachable
                  core=$(vgrid-core $(pidof racing))
                  gdb -batch -ex 'print answer' -ex 'info threads' /grid/input/racing $core
                  exit 7"""
    lines = replay(grid, recorded, "--until", "5 s", "--shell", "solo", input=commands, expect=7).stdout
    assert lines.startswith("solo.lab\nhello\n1\n") and "$1 = 42" in lines and lines.count("pause ()") == 30
    assert "clock_nanosleep for another 5" in replay(grid, recorded, "--until", "5 s").stdout


def test_a_fatal_signal_ends_a_long_turn_on_time_and_a_late_handler_is_reported(desk):
    count = "i=0; while [ $i -lt 600000 ]; do i=$((i + 1)); done; echo counted"
    killed = desk.on_one_host(
        ["timeout", "0.05", "sh", "-c", count], "--record", cpu="measured", job={"expect": 124}
    )
    assert killed.took() == pytest.approx(0.05, abs=0.02) and killed.out() == ""
    assert_same(killed, replay(desk, killed))
    handled = ["timeout", "0.05", "sh", "-c", f"trap exit TERM; {count}"]
    assert (
        "over 100 ms late"
        in desk.on_one_host(handled, "--record", cpu="measured", job={"expect": 124}).stderr
    )
