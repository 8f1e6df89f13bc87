"""Stacks in the report of a failure, the files that hosts wrote, and traces of calls."""

import re


def run_racing(grid, how, **options):
    grid.add("racing")
    return grid.on_one_host(["/grid/input/racing", how], expect=1, **options)


def test_like_threads_share_one_stack(grid):
    result = run_racing(grid, "stuck")
    assert re.search(r"waits in futex\n(      .*\n)+      main \(racing.c:\d+\)\n", result.stderr)
    assert result.stderr.count("wait_for_orders (racing.c:") == 1
    assert "and 29 more threads with the same stack, on solo.lab" in result.stderr
    assert [len(group["threads"]) for group in result.summary["stacks"]] == [1, 30]


def test_a_timeout_and_a_crash_show_where_they_happened(desk):
    assert re.search(
        r"sleep \(.*\n      main \(racing.c", run_racing(desk, "stuck", job={"timeout": "1 s"}).stderr
    )
    assert re.search(
        r"was killed by SIGSEGV at .*\n      store_result.* \(racing.c:\d+\)\n      main",
        run_racing(desk, "crash").stderr,
    )


def test_a_service_still_takes_its_signal_after_its_stack_was_read(desk):
    service = {
        "hosts": "solo",
        "run": ["python3", "-c", "import signal as s; s.signal(15, print); s.pause()"],
    }
    result = desk.on_one_host("sleep 1; false", services={"s": service}, expect=1)
    assert "pause (" in result.stderr and result.out("s").startswith("15 ")


def test_the_files_that_a_host_wrote_can_be_kept(grid):
    paths = [
        "etc/note",
        "var/lib/deep/note",
        "tmp/note",
        "run/note",
        "root/note",
        "dev/shm/note",
        "var/tmp/note",
    ]
    command = f"mkdir /var/lib/deep; cd /; for path in {' '.join(paths)}; do echo $path > $path; done"
    kept = grid.on_one_host(command + "; chmod 4000 tmp/note", "--keep-files").folder / "files/solo.lab"
    assert [(kept / path).read_text().strip() for path in paths] == paths
    assert (kept / "tmp/note").stat().st_mode & 0o4000 == 0 and not (kept / "usr").exists()


def test_a_trace_has_paths_addresses_flags_and_results(grid):
    command = "echo hello > /tmp/note; cat /tmp/note /nowhere; echo | socat - TCP:127.0.0.1:9; true"
    plain, traced = (grid.on_one_host(command, *flags) for flags in ([], ["--trace-calls"]))
    assert plain.summary["fingerprint"] == traced.summary["fingerprint"]
    trace = (traced.folder / "calls/solo.lab.log").read_text()
    for line in (
        'openat(AT_FDCWD, "/tmp/note", O_WRONLY|O_CREAT|O_TRUNC, 0666) = 3',
        'write(1, "hello\\n", 6) = 6',
        'execve("/usr/bin/cat", ["cat", "/tmp/note", "/nowhere"], ',
        'read(3, "hello\\n", 131072) = 6',
        'openat(AT_FDCWD, "/nowhere", O_RDONLY, 0) = -1 ENOENT',
        "socket(AF_INET, SOCK_STREAM, 6) = 5",
        "connect(5, {AF_INET 127.0.0.1:9}, 16) = -1 ECONNREFUSED",
    ):
        assert line in trace
    assert {line.split()[2].partition("(")[0] for line in trace.splitlines() if line.endswith("= ?")} == {
        "execve",
        "exit_group",
    }
