"""vgrid as it is installed: its examples, manual page, completion and schema, and the .deb."""

import copy
import json
import os
import re
import subprocess

import jsonschema
import pytest
import yaml
from conftest import NOBODY, PATH, ROOT

SCHEMA = json.loads((ROOT / "packaging/experiment.schema.json").read_text())
RUN = {"hosts": "a", "run": "true"}
# It has each kind of mapping once, and PLACES says where.
WHOLE = {
    "vgrid": 1, "time": {}, "models": {}, "calibration": {"calls": {}}, "defaults": {},
    "sites": {
        "s": {"lan": {}, "hosts": {"a": {"disk": {}, "tcp": {}, "sysctl": {}, "price": {"core_hour": 1},
                                         "power": {"idle": "1 W", "full": "2 W"}},
                                   "v": {"kind": "vm", "vm": {}}}},
        "t": {"attach": {"interface": "tap0"}, "firewall": {}, "nat": {},
              "sites": {"f": {"hosts": "n", "fabric": {"kind": "torus", "dimensions": 2}}}},
    },
    "links": {"l": {"between": ["s", "t"], "bandwidth": "1 Gbit/s", "latency": "1 ms",
                    "price": {"gigabyte": 1}}},
    "filesystems": {"h": {"server": "a", "mount": "/home", "hosts": "a"}},
    "use": {"u": {"component": "accounts", "with": {"hosts": "a"}}},
    "setup": {"p": {"run": "true"}},
    "services": {"d": {**RUN, "ready": {"port": 1}}},
    "jobs": {"j": {**RUN, "files": {"f": {"host": "a", "as": "x"}}}},
    "events": [
        {"at": "1 s", "link": "l", "set": {"loss": "1%"}}, {"at": "1 s", "hosts": "a", "set": {"load": "1%"}},
        {"at": "1 s", "site": "t", "set": {"nat": False}},
        {"at": "1 s", "hosts": "a", "disk": "/", "set": {"state": "down"}},
    ],
    "traces": [{"link": "l", "set": "bandwidth", "file": str(ROOT / "configs/busy-link.csv")}],
    "traffic": [{"from": "s", "to": "t", "rate": "1 Mbit/s"}],
    "metrics": {"m": {"job": "j", "pattern": "(.)"}},
}  # fmt: skip
PLACES = {
    "clock": ["time"], "models": ["models"], "calibration": ["calibration"], "defaults": ["defaults"],
    "calls": ["calibration.calls"],
    "site": ["sites.s"], "lan": ["sites.s.lan"], "attach": ["sites.t.attach"], "host": ["sites.s.hosts.a"],
    "disk": ["sites.s.hosts.a.disk"], "tcp": ["sites.s.hosts.a.tcp"], "vm": ["sites.s.hosts.v.vm"],
    "sysctl": ["sites.s.hosts.a.sysctl"],
    "link": ["links.l"], "use": ["use.u"], "step": ["setup.p"], "service": ["services.d"],
    "ready": ["services.d.ready"], "job": ["jobs.j"], "description": ["jobs.j.files.f"],
    "change": ["events.0.set", "events.1.set", "events.2.set", "events.3.set"],
    "firewall": ["sites.t.firewall"], "nat": ["sites.t.nat"], "fabric": ["sites.t.sites.f.fabric"],
    "event": ["events.0"], "metric": ["metrics.m"], "trace": ["traces.0"], "traffic": ["traffic.0"],
    "filesystem": ["filesystems.h"], "power": ["sites.s.hosts.a.power"],
    "host_price": ["sites.s.hosts.a.price"], "link_price": ["links.l.price"],
}  # fmt: skip


def choices(desk, place, key, value):
    """What the parser says that it would take in place of nonsense."""
    whole = part = copy.deepcopy(WHOLE)
    for step in filter(None, place.split(".")):
        part = part[int(step) if step.isdigit() else step]
    part[key] = value
    words = desk.vgrid("check", desk.write(whole)).stderr
    return set(re.findall(r"[\w-]+(?:\.\w+)*", words.partition("the choices are")[2])) - {"and", "or"}


def test_the_schema_has_the_keys_and_choices_of_the_parser(desk):
    nonsense = "z" * 30
    assert choices(desk, "", nonsense, 1) == set(SCHEMA["properties"])
    definitions = {
        name: one.get("anyOf", [{}])[0].get("properties") for name, one in SCHEMA["definitions"].items()
    }
    assert {name for name, keys in definitions.items() if keys} == set(PLACES)
    for name, places in PLACES.items():
        assert set().union(*(choices(desk, place, nonsense, 1) for place in places)) == set(
            definitions[name]
        ), name
        for key, rule in definitions[name].items():
            # What a trace can set depends on its target.
            if (words := rule.get("anyOf", [{}])[0].get("enum")) and name != "trace":
                assert choices(desk, places[0], key, nonsense) == set(words), (name, key)


def test_the_schema_takes_what_ships_and_finds_slips():
    validator = jsonschema.Draft7Validator(SCHEMA)
    validator.validate(WHOLE)
    for file in (ROOT / "configs").rglob("*.yaml"):
        validator.validate(yaml.safe_load(file.read_text()))
    for slip in [
        {"sties": {}},
        {"time": {"limit": 5}},
        {"jobs": {"j": {"ready": {}}}},
        {"models": {"cpu": "fast"}},
    ]:
        assert not validator.is_valid({**WHOLE, **slip})


def commands(desk):
    return re.findall(r"^  (\w+) ", desk.vgrid("--help").stdout.partition("Subcommands:")[2], re.M)


def test_the_manual_page_has_every_command_and_flag(desk):
    page = (desk.program.parents[1] / "share/man/man1/vgrid.1").read_text().replace("\\-", "-")
    flags = {
        flag
        for command in commands(desk)
        for flag in re.findall(r"--[a-z-]+", desk.vgrid(command, "--help").stdout)
    }
    assert set(re.findall(r"--[a-z][a-z-]+", page)) == flags | {"--version"}
    assert set(re.findall(r"^\.B[IR]? ([a-z]+)", page, re.M)) == {"vgrid", *commands(desk)}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("s", ["shell", "sweep"]),
        ("sweep --re", ["--repeat"]),
        ("run --o", ["--output"]),
        ("run --network f", ["flow"]),
        ("example xr", ["xrootd"]),
        ("run fi", []),
    ],
)
def test_the_shell_completes(desk, typed, offered):
    script = 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))'
    script += '; _vgrid "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"'
    file = desk.program.parents[1] / "share/bash-completion/completions/vgrid"
    assert (
        subprocess.check_output(["bash", "-c", script, file, desk.program, *typed.split()], text=True).split()
        == offered
    )


def test_each_example_is_copied_with_all_that_it_needs(desk):
    listed = dict(line.split(maxsplit=1) for line in desk.vgrid("example").stdout.splitlines())
    assert set(listed) == {file.stem for file in (ROOT / "configs").glob("*.yaml")}
    for name in listed:
        assert desk.vgrid("example", name, name).returncode == 0
        copied, original = (
            desk.vgrid("check", f"{name}/{name}.yaml"),
            desk.vgrid("check", ROOT / f"configs/{name}.yaml"),
        )
        assert (copied.returncode, copied.stdout) == (original.returncode, original.stdout), copied.stderr
    (desk.folder / "mpi/mpi.yaml").write_text("my own work")
    assert desk.vgrid("example", "mpi", "mpi").returncode == 2
    assert (desk.folder / "mpi/mpi.yaml").read_text() == "my own work"
    assert 'did you mean "slurm"' in desk.vgrid("example", "slrum").stderr


def run_gridftp_without_the_checkout(desk, programs):
    if os.geteuid() != 0:
        pytest.skip("hiding the checkout from another user needs root")
    folder = desk.folder / "any folder"
    folder.mkdir()
    os.chown(folder, NOBODY, NOBODY)
    steps = "vgrid example gridftp && vgrid run gridftp.yaml --set megabytes=1 -o out"
    hidden = 'mount -t tmpfs none "$0" && '
    hidden += f'exec setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups sh -c "$1"'
    environment = {"PATH": f"{programs}:{PATH}", "HOME": str(folder)}
    subprocess.run(
        ["unshare", "-m", "sh", "-c", hidden, ROOT, steps], cwd=folder, env=environment, check=True
    )
    sent, arrived = (
        (folder / "out/logs" / log).read_text() for log in ("upload/desk.home.out", "verify/mirror.east.out")
    )
    assert arrived.startswith(sent) and len(sent) > 64


def test_an_installed_vgrid_needs_no_checkout(desk):
    run_gridftp_without_the_checkout(desk, desk.program.parent)


@pytest.mark.long
def test_the_deb_has_its_dependencies_and_runs(desk):
    subprocess.run(["cpack", "--config", ROOT / "build/CPackConfig.cmake", "-B", desk.folder], check=True)
    (deb,) = desk.folder.glob("vgrid_*_amd64.deb")
    subprocess.run(["apt-get", "install", "--simulate", deb], check=True)
    subprocess.run(["dpkg-deb", "--extract", deb, desk.folder / "root"], check=True)
    depends = subprocess.check_output(["dpkg-deb", "--field", deb, "Depends"], text=True)
    needed = subprocess.check_output([ROOT / "scripts/pack", desk.folder / "vgrid.tar"], text=True).split()
    # Only a run on other machines needs ssh.
    assert set(needed) - {"openssh-client"} <= set(re.findall(r"[a-z][\w.+-]+", depends))
    run_gridftp_without_the_checkout(desk, desk.folder / "root/usr/bin")
