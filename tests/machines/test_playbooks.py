"""The real playbooks, on three machines."""

import json
import re

from conftest import ROOT, two_sites
from machines.machine_room import NAMES


def test_install_check_run_and_remove(room, desk):
    inventory = room.yard / "inventory"
    inventory.write_text("[vgrid]\n" + "".join(f"{name}\n" for name in NAMES))

    def play(name, *settings, status=0):
        """Returns how many tasks changed something, and all that Ansible said."""
        process = room.finish(
            room.start(
                "desk",
                *("ansible-playbook", "-i", inventory, ROOT / f"playbooks/{name}.yml"),
                *(word for setting in settings for word in ("-e", json.dumps(setting))),
                cwd=desk.folder,
                ANSIBLE_SSH_COMMON_ARGS=f"-F {room.yard}/ssh_config",
                ANSIBLE_PIPELINING="1",
                ANSIBLE_PYTHON_INTERPRETER="/usr/bin/python3",
                ANSIBLE_HOME=str(room.yard / "ansible"),
                ANSIBLE_SSH_CONTROL_PATH_DIR=str(room.yard / "c"),
            )
        )
        assert process.returncode == status, process.stdout + process.stderr
        return sum(map(int, re.findall(r" changed=(\d+)", process.stdout))), process.stdout

    def traces():
        return [
            room.sh(name, "find /opt /root -type f -not -path '*/.ansible*' | xargs cksum") for name in NAMES
        ]

    before = traces()
    assert play("install")[0] > 0
    assert play("install")[0] == 0
    changed, words = play("doctor")
    assert changed == 0 and words.count("This machine can run vgrid") == 3

    (desk.folder / "note").write_text("from the input\n")
    experiment = two_sites({"main": {"hosts": "all", "run": "cat /grid/input/note; ping -c $<count> a1"}})
    alone = desk.run({**experiment, "vars": {"count": 1}}, "--set", "count=2")
    results = room.yard / "it's fetched"
    settings = {
        "vgrid_experiment": "test.yaml",
        "vgrid_results": str(results),
        "vgrid_flags": ["--set", "count=2"],
    }
    assert play("run", settings)[0] > 0
    summary = json.loads((results / "summary.json").read_text())
    assert [worker["machine"] for worker in summary["workers"]] == list(NAMES)
    assert summary["fingerprint"] == alone.summary["fingerprint"]
    assert (results / "logs/main/b2.east.out").read_text().startswith("from the input")
    assert play("run", settings)[0] == 0

    desk.write(two_sites({"main": {"hosts": "b1", "run": "echo sorry; exit 7"}}))
    failed = room.yard / "failed"
    _, words = play("run", {"vgrid_experiment": "test.yaml", "vgrid_results": str(failed)}, status=2)
    assert "exited with status 7" in words and (failed / "logs/main/b1.east.out").read_text() == "sorry\n"

    assert play("remove")[0] > 0
    assert play("remove")[0] == 0
    assert traces() == before
