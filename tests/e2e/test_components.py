"""`use`: parameters, nesting, site templates, set-up steps and missing packages. No middleware runs here."""

import json
import os
import signal
from pathlib import Path

import pytest
import yaml
from conftest import two_sites

GREETER = """\
vars: {hosts: , word: hello, volume: quiet}
accepts: {volume: [quiet, loud], word: "[a-z]+"}
jobs:
  wait: {hosts: $<hosts>, run: sleep 5}
  say: {hosts: $<hosts>, after: wait, run: [echo, $<word>, $<volume>, $<name>, $<full_name>]}
"""
SITE = """\
vars: {nodes: 2}
defaults: {cores: 3}
sites:
  $<name>:
    hosts: node[1-$<nodes>]
links:
  uplink: {between: [$<name>, core], bandwidth: 1 Gbit/s, latency: 5 ms}
use:
  greeter: {component: ./greeter.yaml, with: {hosts: node1.$<name>}}
"""


def using(grid, use, jobs=None, **files):
    for name, text in {"greeter": GREETER, **files}.items():
        (grid.folder / f"{name}.yaml").write_text(text)
    return {**two_sites(jobs or {}), "use": use}


def greeter(**parameters):
    return {"component": "./greeter.yaml", "with": parameters}


def refusal(desk, experiment):
    result = desk.vgrid("run", desk.write(experiment))
    assert result.returncode == 2, result.stderr
    assert not (desk.folder / "results").exists()
    return result.stderr


def test_a_component_takes_parameters_and_is_waited_for(desk):
    use = {
        "one": greeter(hosts="a1"),
        "two": {**greeter(Hosts="b1", word="hi", volume="LOUD"), "after": "one"},
    }
    result = desk.run(using(desk, use, {"main": {"hosts": "a2", "after": "two", "run": "true"}}))
    assert result.out("one.say") + result.out("two.say") == "hello quiet one one\nhi loud two two\n"
    assert result.job()["start"] == pytest.approx(10, abs=0.02)


def test_site_templates_nest_and_resolve(desk):
    (desk.folder / "parts").mkdir()
    (desk.folder / "parts/greeter.yaml").write_text(GREETER)
    (desk.folder / "parts/site.yaml").write_text(SITE)
    experiment = {
        "models": {"cpu": "fixed"},
        "defaults": {"memory": "1 GiB"},
        "routers": ["core"],
        "use": {
            "lyon": {"component": "parts/site.yaml", "with": {"nodes": 32}},
            "nancy": {"component": "parts/site.yaml"},
        },
        "jobs": {
            "main": {"hosts": "node32", "after": "nancy.greeter", "run": "nproc; grep MemTotal /proc/meminfo"}
        },
    }
    result = desk.run(experiment)
    assert result.out().split() == ["3", "MemTotal:", "1048576", "kB"]
    assert result.out("lyon.greeter.say") == "hello quiet greeter lyon.greeter\n"
    about = json.loads(
        desk.vgrid("check", "test.yaml", "--json", "--path", "node2.lyon", "node2.nancy").stdout
    )
    assert (about["hosts"], about["path"]["links"][1:3]) == (34, ["lyon.uplink", "nancy.uplink"])
    (desk.folder / "parts/site.yaml").unlink()
    again = desk.run((result.folder / "resolved.yaml").read_text())
    assert again.summary["fingerprint"] == result.summary["fingerprint"]


@pytest.mark.parametrize(
    ("use", "words"),
    [
        (greeter(hosts="a1", wrod="x"), ["test.yaml:", 'unknown parameter "wrod"', 'did you mean "word"']),
        (greeter(), ["test.yaml:", 'use.x: missing parameter "hosts"']),
        (greeter(hosts="a1", volume="shrill"), ["test.yaml:", "use.x.with.volume", "quiet, loud"]),
        (greeter(hosts="a1", word="a; reboot"), ["use.x.with.word", "does not have the form"]),
        (greeter(hosts="a9"), ["test.yaml:", 'unknown host, site or router "a9"']),
        ({**greeter(hosts="a1"), "after": "x"}, ["a cycle"]),
        ({"component": "slurn"}, ['unknown component "slurn"', 'did you mean "slurm"']),
        ({"component": "slurm", "with": {"node": "a1"}}, ['unknown parameter "node"']),
        ({"component": "slurm"}, ['missing parameters "controller", "nodes"']),
        (
            {"component": "slurm", "with": {"controller": "west", "nodes": "east"}},
            ["must be one host, not 2"],
        ),
        ({"component": "./absent.yaml"}, ["test.yaml:", "absent.yaml: cannot read"]),
        ({"component": "./loop.yaml"}, ["loop.yaml uses itself"]),
        ({"component": "./bossy.yaml"}, ["bossy.yaml:1", "only an experiment can set this"]),
    ],
)
def test_a_bad_use_is_refused_by_name(desk, use, words):
    files = {"loop": "use: {again: {component: ./loop.yaml}}", "bossy": "seed: 5"}
    message = refusal(desk, using(desk, {"x": use}, **files))
    assert [word for word in words if word not in message] == [], message


def test_components_that_multiply_meet_a_limit(desk):
    files = {
        f"level{depth}": yaml.safe_dump(
            {"use": {name: {"component": f"./level{depth + 1}.yaml"} for name in "abcdefgh"}}
        )
        for depth in range(12)
    }
    experiment = using(desk, {"x": {"component": "./level0.yaml"}}, level12="vars: {}", **files)
    assert "limit of 10000 uses" in refusal(desk, experiment)


def test_missing_packages_are_all_named(desk):
    needs = {
        "absent-one": "/usr/bin/absent-one",
        "coreutils": "/usr/bin/true",
        "absent-two": "/usr/lib/absent",
    }
    component = yaml.safe_dump({"jobs": {"start": {"hosts": "a1", "needs": needs, "run": "true"}}})
    message = refusal(desk, using(desk, {"x": {"component": "./needy.yaml"}}, needy=component))
    assert message.endswith("apt-get install absent-one absent-two\n")


@pytest.mark.parametrize(
    ("component", "parameters", "packages"),
    [
        ("ssh", {}, ["openssh-client", "openssh-server"]),
        ("gridftp", {"servers": "a1"}, ["globus-gridftp-server-progs", "globus-proxy-utils"]),
        ("gram", {"gatekeepers": "a1"}, ["globus-gatekeeper", "globus-gram-client-tools"]),
        ("mpi", {"implementation": "mpich"}, ["mpich", "openssh-server"]),
        ("slurm", {"controller": "a1", "nodes": "east"}, ["munge", "slurmctld", "slurmd", "slurm-client"]),
        ("xrootd", {"redirector": "a1", "servers": "east"}, ["xrootd-server"]),
        ("htcondor", {"manager": "a1", "workers": "east"}, ["condor"]),
    ],
)
def test_the_library_names_what_an_empty_root_lacks(desk, component, parameters, packages):
    (desk.folder / "empty").mkdir()
    experiment = {
        **two_sites({}, host={"root": "empty"}),
        "use": {"x": {"component": component, "with": parameters}},
    }
    assert set(packages) <= set(refusal(desk, experiment).splitlines()[-1].split())


def test_texts_describe_hosts_and_come_from_files(desk):
    (desk.folder / "show.sh").write_bytes(
        b'\xef\xbb\xbfcat list\r\necho "$FIRST" $<kept>\r\n'.replace(b"$<kept>", b"'$<kept>'")
    )
    line = "{short} {name} {site} {cores} {memory_mib} {{x}}"
    experiment = two_sites(
        {
            "main": {
                "hosts": "a1",
                "run": {"from": "show.sh"},
                "env": {"FIRST": {"host": "b1"}},
                "files": {"list": ["title", {"hosts": ["a2", "east"], "as": line}]},
            }
        },
        host={"cores": 2, "memory": "1 GiB"},
    )
    experiment["sites"]["west"]["hosts"]["b2"] = {}
    assert desk.run(experiment).out().splitlines() == [
        "title",
        "a2 a2.west west 2 1024 {x}",
        "b1 b1.east east 2 1024 {x}",
        "b2.east b2.east east 2 1024 {x}",
        "b1.east $<kept>",
    ]


def test_exec_waits_until_components_are_usable(desk):
    component = {
        "jobs": {
            "prepare": {"hosts": "a1", "run": "sleep 9; echo made > /tmp/prepared"},
            "work": {"hosts": "a1", "run": "echo worked > /tmp/worked", "provisions": False},
        }
    }
    name = desk.write(using(desk, {"x": {"component": "./own.yaml"}}, own=yaml.safe_dump(component)))
    assert desk.vgrid("exec", name, "a1", "--", "sh", "-c", "cat /tmp/*").stdout == "made\n"


def with_steps(word):
    first = {"env": {"WORD": word}, "run": 'echo "$WORD" > word; head -c 8 /dev/urandom | base64 > key'}
    second = {"after": "first", "run": "cat /grid/setup/first/* > both"}
    jobs = {
        "main": {
            "hosts": "b1",
            "run": "cat /grid/setup/second/both; ls -l /grid/setup/first; ! touch /grid/setup/x",
        }
    }
    return {**two_sites(jobs), "setup": {"second": second, "first": first}}


def test_a_step_runs_once_and_leaves_no_trace_in_the_run(grid):
    cache = grid.folder / "results/cache"
    grid.as_user["env"]["XDG_CACHE_HOME"] = str(cache)

    def made():
        return {file: file.stat().st_mtime_ns for file in cache.glob("vgrid/*/*")}

    first = grid.run(with_steps("one"))
    files = made()
    again = grid.run((first.folder / "resolved.yaml").read_text())
    assert first.out().splitlines()[1] == "one"
    assert (made(), len(files)) == (files, 3)
    assert again.summary["fingerprint"] == first.summary["fingerprint"]
    assert grid.run(with_steps("two")).out().splitlines()[1] == "two"

    grid.as_user["env"]["XDG_CACHE_HOME"] = str(cache / "other")
    assert grid.run(with_steps("one")).summary["fingerprint"] == first.summary["fingerprint"]


def test_a_step_that_fails_stops_the_run_and_is_not_kept(desk):
    experiment = {**with_steps("x"), "setup": {"bad": {"run": "touch half; echo no good >&2; exit 7"}}}
    for _ in range(2):
        assert refusal(desk, experiment) == "vgrid: set-up step bad exited with status 7\nno good\n"


def test_a_step_can_be_interrupted(desk):
    cache = desk.folder / "cache"
    desk.as_user["env"]["XDG_CACHE_HOME"] = str(cache)
    process = desk.start(
        "run", desk.write({**with_steps("x"), "setup": {"long": {"run": "touch begun; yes > /dev/null"}}})
    )
    while not list(cache.glob("vgrid/*/hosts/*/begun")):
        assert process.poll() is None
        os.sched_yield()
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130


def test_a_host_sees_its_own_root(grid):
    root = grid.folder / "root"
    (root / "bin").mkdir(parents=True)
    # The shell, and the libraries that it is linked with.
    for name in ("/usr/bin/dash", "/lib64/ld-linux-x86-64.so.2", "/lib/x86_64-linux-gnu/libc.so.6"):
        copy = root / name.replace("/usr/bin/dash", "/bin/sh").lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(Path(name).read_bytes())
        copy.chmod(0o755)
    before = sorted(root.rglob("*"))
    script = (
        "echo /bin/* /usr/*; read name < /etc/hostname; echo $name > /etc/new; echo /etc/n*; "
        "test ! -e /etc/debian_version"
    )
    experiment = two_sites(
        {"main": {"hosts": "a1", "run": script}, "other": {"hosts": "b1", "run": "ls /usr/bin/env"}}
    )
    experiment["sites"]["west"]["defaults"] = {"root": "root"}
    result = grid.run(experiment)
    assert result.out() == "/bin/sh /usr/*\n/etc/new /etc/nsswitch.conf\n"
    assert result.out("other") == "/usr/bin/env\n"
    assert sorted(root.rglob("*")) == before
