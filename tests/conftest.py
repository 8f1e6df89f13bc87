"""Runs the real vgrid.

Under root, each test that uses the `grid` fixture runs again as an ordinary user. One that is marked
`both_networks` runs again on the flow model.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[1]
NOBODY = 65534
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# No test is timed. This only keeps a hang from stopping the suite.
PATIENCE = int(os.environ.get("VGRID_TEST_PATIENCE", "600"))


class Result:
    def __init__(self, process, folder):
        self.status, self.stdout, self.stderr, self.folder = (
            process.returncode,
            process.stdout,
            process.stderr,
            folder,
        )

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())

    def rows(self, query, *values):
        with closing(sqlite3.connect(f"file:{self.folder}/results.sqlite?mode=ro", uri=True)) as database:
            return database.execute(query, values).fetchall()

    def job(self, name="main"):
        (job,) = (job for job in self.summary["jobs"] if job["name"] == name)
        return job

    def took(self, name="main"):
        return self.job(name)["end"] - self.job(name)["start"]

    def out(self, name="main", kind="out"):
        return "".join(log.read_text() for log in sorted((self.folder / "logs" / name).glob(f"*.{kind}")))


class Grid:
    """A folder to write experiments in, which is also their /grid/input."""

    def __init__(self, folder, program, user, network):
        self.folder, self.program, self.user, self.runs = folder, program, user, 0
        self.network = network
        self.started = []
        self.as_user = {"user": user, "group": user, "extra_groups": []} if user else {}
        self.as_user["env"] = {**os.environ, "XDG_CACHE_HOME": str(folder.parent / f"cache-{user}")}
        self.temporary = Path(tempfile.mkdtemp(prefix="t", dir=folder.parent))
        self.temporary.chmod(0o1777)
        self.as_user["env"]["TMPDIR"] = str(self.temporary)

    def add(self, *names):
        """Copies in guest programs, built or not."""
        for name in names:
            built = ROOT / "build/tests/guests" / name
            shutil.copy(built if built.is_file() else ROOT / "tests/guests" / name, self.folder)

    def start(self, *arguments, **options):
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            **options,
        }
        process = subprocess.Popen(
            [self.program, *map(str, arguments)], cwd=self.folder, text=True, **self.as_user, **options
        )
        self.started.append(process)
        return process

    def vgrid(self, *arguments, input=""):
        return subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            text=True,
            errors="replace",
            input=input,
            capture_output=True,
            timeout=PATIENCE,
            **self.as_user,
        )

    def write(self, experiment):
        if not isinstance(experiment, str):
            experiment = yaml.safe_dump({"vgrid": 1, **experiment}, sort_keys=False)
        (self.folder / "test.yaml").write_text(experiment)
        return "test.yaml"

    def example(self, name, *flags, **variables):
        """Runs an example as it is installed."""
        settings = [f"--set={name}={value}" for name, value in variables.items()]
        return self.run(self.program.parents[1] / f"share/vgrid/{name}.yaml", *settings, *flags)

    def run(self, experiment, *flags, expect=0):
        file = experiment if isinstance(experiment, Path) else self.write(experiment)
        self.runs += 1
        folder = self.folder / f"results/{self.runs}"
        if self.network == "flow":
            flags = (*flags, "--network", "flow")
        result = Result(self.vgrid("run", file, "-o", folder, *flags), folder)
        assert result.status == expect, result.stderr
        return result

    def on_one_host(self, command, *flags, cpu="fixed", host=None, job=None, expect=0, **top):
        experiment = {
            "models": {"cpu": cpu},
            "sites": {"lab": {"hosts": {"solo": host or {}}}},
            "jobs": {"main": {"hosts": "solo", "run": command, **(job or {})}},
            **top,
        }
        return self.run(experiment, *flags, expect=expect)

    @staticmethod
    def natively(*command):
        """Runs on Linux itself, in namespaces that have only loopback."""
        with tempfile.TemporaryDirectory() as scratch:
            process = subprocess.run(
                ["unshare", "-rni", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *map(str, command)],
                cwd=scratch,
                env={"PATH": PATH, "HOME": scratch},
                text=True,
                capture_output=True,
                timeout=PATIENCE,
            )
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout


def two_sites(jobs, services=None, cpu="fixed", host=None, **link):
    """Hosts a1 and a2, a link, and hosts b1 and b2. By default 100 Mbit/s and a round trip of 40.1 ms."""
    return {
        "models": {"cpu": cpu},
        "defaults": host or {},
        "sites": {"west": {"hosts": {"a[1-2]": {}}}, "east": {"hosts": {"b[1-2]": {}}}},
        "links": {
            "wan": {"between": ["west", "east"], "bandwidth": "100 Mbit/s", "latency": "20 ms", **link}
        },
        "services": services or {},
        "jobs": jobs,
    }


@pytest.fixture(scope="session")
def workshop():
    """vgrid, installed where an ordinary user can reach it, as the checkout may not be."""
    with tempfile.TemporaryDirectory(prefix="vgrid-tests-") as name:
        os.chmod(name, 0o755)
        subprocess.run(
            ["cmake", "--install", ROOT / "build", "--prefix", name], check=True, capture_output=True
        )
        Path(name, f"cache-{NOBODY}").mkdir()
        Path(name, f"cache-{NOBODY}").chmod(0o777)
        yield Path(name)


@pytest.fixture
def room(workshop):
    """Machines that have vgrid, but none of the test's other files."""
    from machines.machine_room import MachineRoom

    if os.geteuid() != 0:
        pytest.skip("sshd needs root")
    with tempfile.TemporaryDirectory(dir=workshop) as yard:
        os.chmod(yard, 0o755)
        machines = MachineRoom(Path(yard), [workshop / "bin", workshop / "share"])
        yield machines
        machines.close()


def pytest_generate_tests(metafunc):
    flow = ["flow"] if metafunc.definition.get_closest_marker("both_networks") else []
    if "grid" in metafunc.fixturenames:
        metafunc.parametrize("grid", ["root"] * (os.geteuid() == 0) + ["user"] + flow, indirect=True)
    if "desk" in metafunc.fixturenames and flow:
        metafunc.parametrize("desk", ["packet", "flow"], indirect=True)


def pytest_runtest_setup(item):
    for mark in item.iter_markers("long"):
        if (not mark.args or item.callspec.id in mark.args) and not os.environ.get("VGRID_TEST_LONG"):
            pytest.skip("set VGRID_TEST_LONG=1")


def make_grid(workshop, variant):
    user = NOBODY if variant == "user" and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(dir=workshop) as name:
        os.chmod(name, 0o755)
        if user:
            os.chown(name, user, user)
        grid = Grid(Path(name), workshop / "bin/vgrid", user, "flow" if variant == "flow" else "packet")
        yield grid
        for process in grid.started:
            process.kill()
            process.wait()


@pytest.fixture
def grid(request, workshop):
    yield from make_grid(workshop, request.param)


@pytest.fixture
def desk(request, workshop):
    """As `grid`, but once: for tests that start no host, or that are long and do not depend on the user."""
    yield from make_grid(workshop, getattr(request, "param", None))
