"""A virtual machine is a host like any other."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import NOBODY, PATIENCE, ROOT
from pytest import approx
from vm_grids import log_of, needs_tun, packaged_kernel, with_vms
from watching import Terminal

pytestmark = needs_tun

SURVEY = """
hostname; hostname -f; id -un; echo $VGRID_SITE $COLOUR $HOME; pwd; date +%Y-%Z
getent hosts b1 a2.west; getent hosts nowhere || echo unknown
cat /grid/input/given /etc/note; python3 -c 'print(6 * 7)'
echo kept > /grid/work/file; echo shared > /grid/shared/$VGRID_HOST; echo complaint >&2
exit 3
"""


def test_changing_kind_is_the_only_edit(desk):
    (desk.folder / "given").write_text("given\n")
    jobs = {
        "survey": {"run": SURVEY, "expect": 3, "env": {"COLOUR": "red"}, "files": {"/etc/note": "note\n"}},
        "user": {"run": "id -u; touch /etc/no 2>&1 || echo refused", "user": "nobody"},
        "much": {"run": "seq 100000"},
        "missing": {"run": ["no-such-program"], "expect": 127},
        "killed": {"run": "kill -SEGV $$", "expect": 139},
        "cut": {"run": "sleep 100", "timeout": "2 s", "expect": "any"},
        "told": {"run": "trap 'echo told; exit' USR1; sleep 100 & wait", "expect": "any"},
        "fetch": {"run": "curl -s a1:8000/given", "after": ["web", "talker"]},
    }
    services = {
        "web": {"run": "cd /grid/input; exec python3 -m http.server 2> /dev/null", "ready": {"port": 8000}},
        "talker": {"run": "sleep 1; echo up; setsid sleep 1000 &", "ready": {"log": "up"}},
    }
    for task in (*jobs.values(), *services.values()):
        task["hosts"] = "a1"
    more = {
        "defaults": {"timezone": "Asia/Tokyo"},
        "events": [{"at": "3 s", "job": "told", "signal": "USR1"}],
    }
    plain, vm = (desk.run({**with_vms(names, jobs, services), **more}) for names in ([], ["a1"]))
    for name in jobs:
        assert (vm.out(name), vm.job(name)["exit"]) == (plain.out(name), plain.job(name)["exit"])
    assert (vm.out("survey", "err"), vm.out("fetch")) == ("complaint\n", "given\n")
    assert (vm.job("survey")["start"], vm.job("cut")["end"]) == (0, approx(2, abs=0.01))
    assert (vm.folder / "hosts/a1.west/file").read_text() == "kept\n"
    assert (vm.folder / "shared/a1.west").read_text() == "shared\n"
    assert not vm.summary["repeatable"]
    assert "it had a virtual machine" in vm.summary["not_repeatable_because"]
    assert not Path("/etc/note").exists()
    assert desk.vgrid("check", vm.folder / "resolved.yaml").returncode == 0


def test_a_crash_stops_it_and_a_reboot_starts_its_services_again(desk):
    log = "echo $(cat /proc/sys/kernel/random/boot_id) $(ls /tmp) >> boots; touch /tmp/old"
    services = {"tick": {"hosts": "a1", "run": f"{log}; while sleep 1; do date +%S; done"}}
    jobs = {
        "victim": {"hosts": "a1", "run": "sleep 100", "expect": "any"},
        "ping": {"hosts": "b1", "run": "ping -c 9 -W 0.5 a1"},
    }
    events = [
        {"at": "2.5 s", "hosts": "a1", "set": {"state": "down"}},
        {"at": "5.5 s", "hosts": "a1", "set": {"state": "up"}},
    ]
    result = desk.run({**with_vms(["a1"], jobs, services), "events": events})
    assert (result.job("victim")["end"], result.job("victim")["exit"]) == (2.5, 137)
    # ping waits a second more for the replies that are missing, so the run ends at 9 s.
    assert result.out("tick").split() == ["01", "02", "06", "07", "08"]
    assert [f"icmp_seq={n} " in result.out("ping") for n in range(1, 10)] == [
        *[True] * 3,
        *[False] * 3,
        *[True] * 3,
    ]
    first, second = (result.folder / "hosts/a1.west/boots").read_text().split()
    assert first != second


def test_gridftp_with_gsi_is_served_from_it(desk):
    result = desk.example("gridftp-vm", megabytes=2)
    assert result.out("fetch") == result.out("prepare")
    assert packaged_kernel().name == "vmlinuz-" + result.out("kernel").strip()


def test_exec_passes_input_output_and_status(desk):
    text = "".join(f"{number}\n" for number in range(20000))
    result = desk.vgrid(
        "exec", desk.write(with_vms(["a1"], {})), "a1", "--", "sh", "-c", "cat; exit 7", input=text
    )
    assert (result.returncode, result.stdout) == (7, text)


def test_a_shell_has_job_control(desk):
    terminal = Terminal(desk, "shell", desk.write(with_vms(["a1"], {})), "a1")
    terminal.expect(r"root@a1.*# ")
    terminal.expect(r"running\r\n", "sh -c 'echo runn\"\"ing; exec sleep 1000'\n")
    terminal.expect(r"# ", "\x03")
    terminal.expect(r"status 130", "echo status $?\n")
    terminal.expect(r"exit\r\n", "exit 5\n")
    assert terminal.process.wait(PATIENCE) == 5


def small_system(folder, mark):
    (folder / "bin").mkdir(parents=True)
    shutil.copy("/bin/busybox", folder / "bin")
    for name in ("sh", "cat", "nc", "sync", "uname", "wc"):
        (folder / "bin" / name).symlink_to("busybox")
    (folder / "mark").write_text(mark)
    return folder


def test_users_bring_their_own_kernel_initrd_and_disk(desk):
    def shell(command, folder=desk.folder):
        subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True)

    shell("find . | cpio -o -H newc | gzip > ../own.cpio.gz", small_system(desk.folder / "first", "initrd\n"))
    small_system(desk.folder / "second", "disk\n")
    shell("/sbin/mke2fs -t ext4 -d second raw 16M && qemu-img convert -O qcow2 raw own.qcow2")
    shell("qemu-img create -f qcow2 blank.qcow2 1M")
    disks = [desk.folder / name for name in ("own.qcow2", "blank.qcow2")]
    before = [hashlib.sha256(disk.read_bytes()).digest() for disk in disks]

    own = {"a1": {"kernel": str(packaged_kernel()), "initrd": "own.cpio.gz"}, "a2": {"disk": "own.qcow2"}}
    jobs = {
        "own": {"hosts": "west", "run": "cat /mark; echo changed > /mark; sync; cat /mark; uname -n > out"},
        "blank": {"hosts": "b1", "run": "echo written > /dev/vda && sync && head -c 8 /dev/vda"},
    }
    experiment = with_vms(["a1", "a2", "b1"], jobs)
    for host, keys in own.items():
        experiment["sites"]["west"]["hosts"][host]["vm"] = keys
    experiment["sites"]["east"]["hosts"]["b1"]["vm"] = {"disk": "blank.qcow2"}
    result = desk.run(experiment)
    assert [log_of(result, "own", host) for host in own] == ["initrd\nchanged\n", "disk\nchanged\n"]
    assert (result.folder / "hosts/a2.west/out").read_text() == "a2.west\n"
    assert result.out("blank") == "written\n"
    assert [hashlib.sha256(disk.read_bytes()).digest() for disk in disks] == before


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests are an ordinary user's")
def test_an_ordinary_user_runs_one(desk):
    os.chown(desk.folder, NOBODY, NOBODY)
    file = desk.write(
        with_vms(["a1"], {"main": {"hosts": "a1", "run": "ping -c 1 b1 > out", "user": "daemon"}})
    )
    command = [ROOT / "tests/vms/with_tun.sh", "666", desk.program, "run", file, "-o", "run"]
    result = subprocess.run(command, cwd=desk.folder, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 0, result.stderr
    assert "1 received" in (desk.folder / "run/hosts/a1.west/out").read_text()


@pytest.mark.long
def test_vgrid_itself_runs_on_a_processor_without_xsave(desk):
    desk.add("spin")
    shutil.copy(desk.program, desk.folder)
    inner = "{vgrid: 1, sites: {s: {hosts: a}}, jobs: {j: {hosts: a, run: /grid/input/spin pause}}}"
    (desk.folder / "inner.yaml").write_text(inner)
    # A user namespace may mount these only with the options that the machine has for them.
    script = "mkdir /tmp/p /tmp/s; mount -t proc proc /tmp/p; mount -t sysfs sysfs /tmp/s; "
    script += (
        "grep -c xsave /proc/cpuinfo; cp -r /grid/input /tmp; cd /tmp/input; for cpu in fixed measured; do "
    )
    script += "./vgrid run inner.yaml --cpu $cpu --no-records | tail -1 | cut -d: -f1; done"
    result = desk.run(with_vms(["a1"], {"main": {"hosts": "a1", "run": script}}))
    assert result.out().split() == ["0", "ok", "ok"], result.out(kind="err")
