"""Metrics and sweeps."""

import csv
import json
import math
import signal
import statistics

import pytest
from pytest import approx
from watching import Terminal, until


def experiment(command, metrics=None, **variables):
    return {
        "vars": variables,
        "models": {"cpu": "fixed"},
        "sites": {"lab": {"hosts": "solo"}},
        "jobs": {"main": {"hosts": "solo", "run": command}},
        "metrics": metrics or {},
    }


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_metrics_take_numbers_from_the_output(desk):
    number = {"job": "main", "pattern": r"x=(\S+)$"}
    metrics = {take: {**number, "take": take} for take in ("last", "first", "mean", "sum", "min", "max")}
    metrics |= {
        "total": {**number, "combine": "sum"},
        "errors": {**number, "from": "stderr"},
        "time": {"job": "MAIN"},
        "absent": {"job": "main", "pattern": "y=(.*)"},
        "comma": {"job": "main", "pattern": "z=(.*)"},
    }
    command = r"printf '\377x=2\r\nx=-1.5e0\rx=+8\nz=1,5\nx=%s' $((3 + VGRID_RANK))"
    command += "; echo x=7 >&2; sleep $VGRID_SIZE"
    result = desk.on_one_host(command, job={"count": 2}, metrics=metrics)
    expected = {"last": 3.5, "first": 2, "mean": 3, "sum": 12, "min": -1.5, "max": 8, "total": 7, "errors": 7}
    assert result.summary["metrics"] == {
        **expected,
        "time": approx(2, abs=0.01),
        "absent": None,
        "comma": None,
    }
    assert "last: 3.5\n" in result.stdout
    assert (
        "absent has no value: no whole line" in result.stderr and '"1,5", which is no number' in result.stderr
    )
    assert desk.run(result.folder / "resolved.yaml").summary["metrics"] == result.summary["metrics"]


@pytest.mark.parametrize(
    ("metrics", "flags", "words"),
    [
        ({"m": {"job": "main", "pattern": "(x"}}, [], "not a regular expression"),
        ({"m": {"job": "main", "pattern": "x"}}, [], "has 0 groups"),
        ({"m": {"job": "main", "take": "max"}}, [], "needs a `pattern`"),
        ({"seed": {"job": "main"}}, [], "column of this name"),
        ({"n": {"job": "main"}}, ["--vary", "n=1,2"], "both called n"),
        ({}, ["--vary", "m=1,2"], 'no variable "m"'),
        ({}, ["--vary", "n"], "VAR=A,B,C"),
        ({}, ["--vary", "n=1,,2"], "empty"),
        ({}, ["--vary", "n=1, 1"], "twice"),
        ({}, ["--vary", "n=1,two"], "(with n=two)"),
        ({}, ["--vary", "n=1,2", "--set", "n=3"], "names it too"),
        ({}, ["--vary", "n=1,2", "--repeat", "50001"], "past the limit"),
        ({}, ["--repeat", "0"], "--repeat"),
        ({}, ["-j", "0"], "-j"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_run(desk, metrics, flags, words):
    result = desk.vgrid("sweep", desk.write(experiment("sleep $<n + 1>", metrics, n=1)), *flags)
    assert (result.returncode, words in result.stderr) == (2, True), result.stderr
    assert not (desk.folder / "results").exists()


def test_a_sweep_runs_every_combination_and_gives_intervals(grid):
    command = "sleep $<n>; od -An -N2 -tu2 /dev/urandom; [ '$<n> $<word>' != '2 a[1,2]' ]"
    file = grid.write(experiment(command, {"luck": {"job": "main", "pattern": r"(\d+)"}}, n=1, word="w"))
    result = grid.vgrid(
        "sweep", file, "--vary", "n=1,2", "--vary", "word==cmd(), a[1,2]", "--repeat", 4, "-j", 2, "-o", "out"
    )
    assert result.returncode == 1 and result.stderr.count("exited with status 1") == 4
    rows = read_csv(grid.folder / "out/sweep.csv")
    assert list(rows[0]) == ["n", "word", "repeat", "seed", "status", "virtual_seconds", "luck"]
    assert [(row["n"], row["word"], row["repeat"]) for row in rows] == [
        (n, word, repeat) for n in "12" for word in ("'=cmd()", "a[1,2]") for repeat in "1234"
    ]
    assert [row["status"] for row in rows] == ["ok"] * 12 + ["failed"] * 4
    assert [float(row["virtual_seconds"]) for row in rows] == approx([1] * 8 + [2] * 8, abs=0.01)
    assert len({row["seed"] for row in rows}) == 16

    # Student's t for 3 degrees of freedom, from a table.
    luck = [float(row["luck"]) for row in rows[:4]]
    mean, margin = statistics.mean(luck), 3.182446 * statistics.stdev(luck) / math.sqrt(4)
    means = [row for row in read_csv(grid.folder / "out/means.csv") if row["metric"] == "luck"]
    assert [float(means[0][key]) for key in ("runs", "mean", "ci95_low", "ci95_high")] == approx(
        [4, mean, mean - margin, mean + margin], abs=0.1
    )
    assert (means[3]["runs"], means[3]["mean"]) == ("0", "")
    # Both are rounded to the margin's second digit.
    digits = 1 - math.floor(math.log10(margin))
    assert f"{round(mean, digits):g} ± {round(margin, digits):g}" in result.stdout

    alone = grid.run(grid.folder / file, "--set", "word==cmd()", "--seed", rows[1]["seed"])
    assert alone.summary["metrics"]["luck"] == luck[1]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_sweep_resumes_without_repeating_a_run(desk, ending):
    held = experiment("[ $<n> = 1 ] || until [ -e /grid/input/go ]; do sleep 0.05; done", n=1)
    command = ["sweep", desk.write({**held, "time": {"pace": "1x", "start": "now"}}), "--vary", "n=1,2,3"]
    process = desk.start(*command)
    until(lambda: list(desk.folder.glob("results/*/runs/n-2_*/1/logs/main")))
    process.send_signal(ending)
    assert process.wait() == (130 if ending == signal.SIGINT else -9)
    (folder,) = (desk.folder / "results").iterdir()
    (first,) = folder.glob("runs/n-1_*/1/summary.json")
    written = first.stat().st_mtime_ns
    assert desk.vgrid("report", folder).returncode == 0
    assert [row["status"] for row in read_csv(folder / "sweep.csv")][::2] == ["ok", "pending"]

    (desk.folder / "go").touch()
    again = desk.vgrid(*command)
    assert again.returncode == 0 and "1 of 3 runs done" in again.stderr
    assert [row["status"] for row in read_csv(folder / "sweep.csv")] == ["ok"] * 3
    assert first.stat().st_mtime_ns == written


def test_a_sweep_grows_but_never_mixes_experiments(desk):
    def sweep(values, repeats, *flags):
        return desk.vgrid(
            "sweep", "test.yaml", "--vary", f"n={values}", "--repeat", repeats, "-o", "out", *flags
        )

    desk.write(experiment("sleep $<n>", n=1))
    assert sweep("1,2", 1).returncode == 0
    before = read_csv(desk.folder / "out/sweep.csv")
    assert "2 of 6 runs done" in sweep("3,1,2", 2).stderr
    after = read_csv(desk.folder / "out/sweep.csv")
    assert after[2::2] == before
    for refused, words in [
        (sweep("1,2", 2), "n=3"),
        (sweep("1,2,3", 1), "2 repeats"),
        (sweep("1,2,3", 2, "--seed", 5), "changed"),
    ]:
        assert (refused.returncode, words in refused.stderr) == (2, True)
    assert read_csv(desk.folder / "out/sweep.csv") == after


def test_a_sweep_shows_a_bar_on_a_terminal(desk):
    terminal = Terminal(desk, "sweep", desk.write(experiment("true")), "--repeat", 2)
    terminal.expect(r"\[#{15} {15}\] 1/2, about")
    terminal.expect("2 ok")


def example_means(desk, name, metric, *flags):
    result = desk.vgrid("sweep", desk.program.parents[1] / f"share/vgrid/{name}.yaml", *flags, "-o", "out")
    assert result.returncode == 0, result.stderr
    assert json.loads((desk.folder / "out/sweep.json").read_text())["name"] == name
    return [float(row[metric]) for row in read_csv(desk.folder / "out/sweep.csv")]


def test_streams_make_up_for_loss(desk):
    one, four = example_means(
        desk,
        "gridftp-streams",
        "throughput",
        "--vary",
        "streams=1,4",
        "--set",
        "loss=1%",
        "--set",
        "megabytes=40",
        "--cpu",
        "fixed",
    )
    # Mathis's formula for each stream, in kbit/s. About 280 losses decide a run.
    each = 8 * 1448 / 0.05 * math.sqrt(1.5 / 0.01) / 1000
    assert (one, four) == approx((each, 4 * each), rel=0.3)


def test_latency_slows_each_step_of_the_mpi_example(desk):
    flags = ["--vary", "latency=1 ms,50 ms", "--set", "nodes=1", "--set", "side=256", "--cpu", "fixed"]
    near, far = example_means(desk, "mpi-scaling", "solve", *flags)
    # The edges cross the link once in each of 40 steps, and a barrier does once more.
    assert far - near == approx(41 * 0.049, abs=0.06)
