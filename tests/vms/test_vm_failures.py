"""What is refused, how a guest fails, and what a run with virtual machines leaves."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import NOBODY, PATIENCE, ROOT
from vm_grids import needs_tun, packaged_kernel, with_vms
from watching import descendants, is_alive, machine_state, until

JOB = {"main": {"hosts": "a1", "run": "true"}}


@pytest.mark.parametrize(
    ("keys", "flags", "words"),
    [
        ({}, ["--network", "flow"], "`network: flow`"),
        ({"speed": "2x"}, [], "at most 1x"),
        ({"speed": "1 Gflop/s"}, [], "no flop rate"),
        ({"disk": {"read": "1 MB/s"}}, [], "`disk`"),
        ({"speed": "0.5x", "vm": {"accel": "kvm"}}, [], "only with `accel: tcg`"),
        ({"vm": {"accel": "xen"}}, [], "tcg"),
        ({"vm": {"kernel": "none"}}, [], '"none" is not a file'),
        ({"kind": "process", "vm": {"accel": "kvm"}}, [], "needs `kind: vm`"),
    ],
)
def test_what_it_cannot_honour_is_refused(desk, keys, flags, words):
    assert words in desk.run(with_vms(["a1"], JOB, vm=keys), *flags, expect=2).stderr


def test_a_missing_package_is_named(desk):
    hide = 'mount --bind /dev/null /usr/bin/qemu-system-x86_64 && exec "$@"'
    command = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        hide,
        "sh",
        desk.program,
        "run",
        desk.write(with_vms(["a1"], JOB)),
    ]
    result = subprocess.run(command, cwd=desk.folder, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 3
    assert "apt-get install qemu-system-x86" in result.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a device")
def test_an_unusable_tun_device_is_named(desk):
    os.chown(desk.folder, NOBODY, NOBODY)
    for words, status in ((["run", desk.write(with_vms(["a1"], JOB))], 3), (["doctor"], 0)):
        command = [ROOT / "tests/vms/with_tun.sh", "600", desk.program, *words]
        result = subprocess.run(command, cwd=desk.folder, capture_output=True, text=True, timeout=PATIENCE)
        assert result.returncode == status
        assert "/dev/net/tun cannot be opened (Permission denied)" in result.stdout + result.stderr
    assert "KVM" in result.stdout


@needs_tun
@pytest.mark.parametrize(
    ("vm", "words"),
    [({"kernel": "junk"}, "kernel"), ({"disk": "junk"}, "qcow2"), ({"kernel": "bare"}, "no virtio_pci")],
    ids=["kernel", "disk", "drivers"],
)
@pytest.mark.long("drivers")
def test_a_guest_that_does_not_boot_says_why(desk, vm, words):
    (desk.folder / "junk").write_text("junk")
    # Under another version's name, its modules are not found.
    kernel = packaged_kernel()
    version = kernel.name.removeprefix("vmlinuz-").encode()
    (desk.folder / "bare").write_bytes(kernel.read_bytes().replace(version, b"0" * len(version), 1))
    result = desk.run(with_vms(["a1"], JOB, vm={"vm": vm}), expect=3)
    assert "virtual machine a1.west" in result.stderr
    assert words in result.stderr


@needs_tun
def test_a_kernel_panic_ends_the_run_with_the_console(desk):
    jobs = {
        "main": {"hosts": "a1", "run": "grep -q rdinit=/vgrid /proc/cmdline && echo c > /proc/sysrq-trigger"}
    }
    result = desk.run(with_vms(["a1"], jobs), expect=3)
    assert "stopped by itself" in result.stderr
    assert "Kernel panic" in result.stderr


@needs_tun
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["control-c", "kill"])
@pytest.mark.long("control-c")
def test_no_process_outlives_the_run(desk, number):
    before = machine_state()
    file = desk.write(with_vms(["a1"], {"main": {"hosts": "a1", "run": "echo started; sleep 1000"}}))
    run = desk.start("run", file, "--pace", "1x", "-o", "run")
    log = desk.folder / "run/logs/main/a1.west.out"
    until(lambda: run.poll() is not None or log.exists() and log.read_text())
    processes = descendants(run.pid)
    names = {Path(f"/proc/{pid}/comm").read_text().strip() for pid in processes}
    assert {"qemu-system-x86", "ovs-vswitchd", "ovsdb-server"} <= names
    run.send_signal(number)
    run.communicate(timeout=PATIENCE)
    if number == signal.SIGKILL:
        until(lambda: not any(map(is_alive, processes)))
    assert not any(map(is_alive, processes))
    assert run.returncode == (130 if number == signal.SIGINT else -9)
    assert machine_state() == before
