"""FUSE, with the real sshfs and sshd."""

from conftest import two_sites
from pytest import approx


def test_sshfs_runs_in_virtual_time(grid):
    use = """set -e
        mkdir /far; sshfs a1:/tmp/export /far; cd /far
        date +%s.%N > /tmp/times; md5sum < large; date +%s.%N >> /tmp/times
        ls; mkdir d; seq 100000 > d/f; echo end >> d/f; mv d e; ln -s e/f link; tail -n 1 link; rm large
        ./program 6 '*' 7; stat -f -c %T .
        cd; fusermount3 -u /far; ls /far
        while pgrep -x sshfs > /dev/null; do sleep 0.1; done; cat /tmp/times"""
    fill = "mkdir /tmp/export; cd /tmp/export; cp /usr/bin/expr program; seq 1000000 | tee large | md5sum"
    jobs = {
        "fill": {"hosts": "a1", "run": fill},
        "use": {"hosts": "b1", "after": ["fill", "login"], "run": use, "timeout": "5 min"},
        "look": {"hosts": "a1", "after": "use", "run": "cd /tmp/export; ls; wc -l < e/f"},
    }
    login = {"login": {"component": "ssh", "with": {"hosts": "all", "users": "root"}}}
    result = grid.run({**two_sites(jobs, bandwidth="10 Mbit/s", latency="1 ms"), "use": login})
    *lines, start, end = result.out("use").splitlines()
    assert lines == [result.out("fill").strip(), "large", "program", "end", "42", "fuseblk"]
    assert float(end) - float(start) == approx(6888896 * 8 / (10e6 * 1448 / 1538), rel=0.1)
    assert result.out("look") == "e\nlink\nprogram\n100001\n"
    assert result.summary["repeatable"]
