"""Three machines and a launching one, made of namespaces, on a bridge with no route out."""

import os
import subprocess
from pathlib import Path

from conftest import PATIENCE, ROOT

NAMES = ("m1", "m2", "m3")
SSH_CONFIG = """
IdentityFile {yard}/key
UserKnownHostsFile /dev/null
StrictHostKeyChecking no
LogLevel error
"""


class MachineRoom:
    def __init__(self, yard, kept):
        self.yard, self.holders, self.pids = yard, [], {}
        self.common = yard / "common"
        self.common.mkdir()
        for key in ("key", "host-key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", yard / key], check=True)
        (yard / "ssh_config").write_text(SSH_CONFIG.format(yard=yard))
        addresses = {name: f"192.168.77.{number}" for number, name in enumerate(("desk", *NAMES), 10)}
        lines = [f"{address} {name}\n" for name, address in addresses.items()]
        (yard / "hosts").write_text("127.0.0.1 localhost\n" + "".join(lines))

        desk = (
            f"hostname desk; mount --bind {yard}/hosts /etc/hosts; ip link set lo up; echo up; sleep infinity"
        )
        self.boot("desk", "sh", "-ec", desk)
        self.sh("desk", f"ip link add lan up type bridge; ip address add {addresses['desk']}/24 dev lan")
        for name in NAMES:
            self.boot(name, ROOT / "tests/machines/machine.sh", name, yard, self.common, *kept)
            peer = f"peer name eth0 netns {self.pids[name]}"
            command = f"ip link add {name} up master lan type veth {peer}"
            subprocess.run(["nsenter", "-t", str(self.pids["desk"]), "-n", *command.split()], check=True)
            self.sh(name, f"ip address add {addresses[name]}/24 dev eth0; ip link set eth0 up")

    def boot(self, name, *command):
        holder = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", "unshare", "-numip", "--kill-child", "--mount-proc", *command],
            stdout=subprocess.PIPE,
        )
        self.holders.append(holder)
        assert holder.stdout.readline() == b"up\n"
        self.pids[name] = int(Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text())

    def close(self):
        for holder in self.holders:
            holder.kill()
            holder.wait()

    def start(self, name, *command, cwd="/", **variables):
        if name == "desk":
            variables["TMPDIR"] = str(self.yard)
        variables = {"OMPI_MCA_plm_rsh_agent": f"ssh -F {self.yard}/ssh_config", **variables}
        return subprocess.Popen(
            [
                "nsenter",
                "-t",
                str(self.pids[name]),
                "-n",
                "-u",
                "-m",
                "-i",
                "-p",
                "env",
                "-C",
                cwd,
                *map(str, command),
            ],
            env={**os.environ, "XDG_CACHE_HOME": str(self.yard / "cache"), "LC_ALL": "C.UTF-8", **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    @staticmethod
    def finish(process):
        out, err = process.communicate(timeout=PATIENCE)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def sh(self, name, script):
        process = self.finish(self.start(name, "sh", "-ec", script))
        assert process.returncode == 0, process.stderr
        return process.stdout

    def processes(self, name, program):
        """The ids, as the machine has them, of its live processes that run a program."""
        rows = (line.split(None, 2) for line in self.sh(name, "ps -eo pid=,state=,comm=").splitlines())
        return [int(pid) for pid, state, command in rows if command == program and state != "Z"]
