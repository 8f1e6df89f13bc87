"""Debian's etcd, while its leader crashes and is cut off."""


def test_no_acknowledged_write_is_lost(desk):
    result = desk.example("etcd", faults=2)
    assert result.summary["metrics"]["lost"] == 0 and result.summary["metrics"]["acknowledged"] > 0
    assert [line.split()[0] for line in result.out("faults").splitlines()] == ["crashing", "cutting"]
    # Each member logs each term that it learns of.
    assert "at term 3" in result.out("store.member", "err")
    assert result.summary["repeatable"]
