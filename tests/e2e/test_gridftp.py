"""The shipped example, on Debian's own GridFTP."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from conftest import ROOT, Result

pytestmark = pytest.mark.both_networks

EXAMPLE = (ROOT / "configs/gridftp-wan.yaml").read_text()


def times(result):
    return [
        (job["name"], job["start"], job["end"]) for job in result.summary["jobs"] if job["name"] != "noise"
    ]


def test_the_example_moves_its_file(grid):
    result = grid.run(EXAMPLE)
    assert result.out("verify") == "data.bin: OK\n"
    # The bottleneck must carry 20 MB. The commands and slow start take some 25 round trips more.
    carrying = 20e6 * 8 / (100e6 * 1448 / 1538)
    assert carrying < result.took("fetch") < carrying + 25 * 0.054 + 1
    assert [line.split()[0] for line in result.stdout.splitlines()[:4]] == [
        "job",
        "prepare",
        "fetch",
        "verify",
    ]
    assert not result.summary["repeatable"]


@pytest.mark.long("flow")
def test_ten_runs_give_one_fingerprint(desk):
    name = desk.write(EXAMPLE)

    def run(number):
        folder = desk.folder / f"results/{number}"
        return Result(desk.vgrid("run", name, "--cpu", "fixed", "-o", folder), folder).summary

    with ThreadPoolExecutor(2) as pool:
        summaries = list(pool.map(run, range(10)))
    assert len({summary["fingerprint"] for summary in summaries}) == 1
    assert all(summary["status"] == "ok" and summary["repeatable"] for summary in summaries)


def test_an_unrelated_site_changes_no_time(grid):
    flags = ["--cpu", "fixed", "--set", "megabytes=5", "--set", "loss=0.1%"]
    larger = yaml.safe_load(EXAMPLE)
    larger["sites"] = {"aachen": {"hosts": {"pc[1-300]": {}}}, **larger["sites"]}
    larger["links"] = {
        "far": {"between": ["aachen", "chicago"], "bandwidth": "1 Gbit/s", "latency": "9 ms", "loss": "1%"},
        **larger["links"],
    }
    larger["jobs"] = {"noise": {"hosts": "pc[1-3]", "run": "ping -c 20 -i 0.01 pc7"}, **larger["jobs"]}
    assert times(grid.run(larger, *flags)) == times(grid.run(EXAMPLE, *flags))


def test_resolved_yaml_runs_again_as_it_is(grid):
    first = grid.run(EXAMPLE, "--cpu", "fixed", "--set", "megabytes=1", "--seed", "7")
    resolved = (first.folder / "resolved.yaml").read_text()
    second = grid.run(resolved)
    assert second.summary["fingerprint"] == first.summary["fingerprint"]
    assert (second.folder / "resolved.yaml").read_text() == resolved
