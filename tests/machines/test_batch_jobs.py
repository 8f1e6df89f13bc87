"""vgrid, started by mpirun and by a real Slurm's srun."""

import shutil

import pytest
from conftest import ROOT, Result, two_sites
from machines.machine_room import NAMES
from measuring import IPERF, iperf_job
from watching import until

EXPERIMENT = two_sites({"main": iperf_job("a1", "-n 1M"), "env": {"hosts": "all", "run": "env"}}, IPERF)


@pytest.fixture(params=["mpirun", "srun"])
def launcher(request, room):
    """The machine to start on, and the command that starts three ranks, of which the first is on m1."""
    if request.param == "mpirun":
        return "desk", [
            "mpirun.openmpi",
            "--allow-run-as-root",
            "--mca",
            "plm_rsh_no_tree_spawn",
            "1",
            "--host",
            ",".join(NAMES),
        ]
    for file in ("slurm.sh", "slurm.conf"):
        shutil.copy(ROOT / "tests/machines" / file, room.common)
    room.sh("m1", f"mungekey --create --keyfile {room.common}/munge.key")
    for name in NAMES:
        room.sh(name, f"{room.common}/slurm.sh {room.common} {'slurmctld' * (name == 'm1')} slurmd")
    until(lambda: room.sh("m1", "sinfo --noheader --states idle --format %D") == "3\n")
    return "m1", ["srun", "--mpi=pmix", "--nodes", "3"]


def test_the_ranks_of_a_batch_job_are_the_workers(room, desk, launcher):
    def launch(*arguments):
        machine, command = launcher
        return room.finish(room.start(machine, *command, desk.program, "run", *arguments, cwd=room.common))

    alone = desk.run(EXPERIMENT)
    shutil.copy(desk.folder / "test.yaml", room.common)
    spread = Result(launch("test.yaml", "-o", "results"), room.common / "results")
    assert spread.status == 0, spread.stderr
    assert [worker["machine"] for worker in spread.summary["workers"]] == list(NAMES)
    assert spread.summary["fingerprint"] == alone.summary["fingerprint"]
    assert spread.out("env") == alone.out("env")
    assert spread.stdout.count("Results are in") == 1

    refused = launch("missing.yaml")
    assert refused.returncode == 2 and refused.stderr.count("missing.yaml") == 1, refused.stderr
