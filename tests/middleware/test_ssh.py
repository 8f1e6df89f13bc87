"""The components accounts and ssh."""

import pytest
from conftest import two_sites

pytestmark = pytest.mark.both_networks


def test_every_host_reaches_every_other_as_the_same_user(grid):
    result = grid.example("ssh")
    visits = [line.split() for line in result.out("visit").splitlines()]
    assert [host for host, _, _ in visits] == ["w1.west", "w2.west", "e1.east", "e2.east"] * 4
    assert {(name, number) for _, name, number in visits} == {("physics", visits[0][2])}
    assert result.out("copy") == "data: OK\n"
    assert result.out("login.sshd", "err").count("Accepted publickey for physics") == 16


def test_two_uses_share_a_host_and_keep_users_apart(grid):
    def ssh(hosts, users):
        return {"component": "ssh", "with": {"hosts": hosts, "users": users}}

    script = "ssh b1 id -un && ssh b2 id -un && ! ssh chemistry@b2 true && ! cat ~chemistry/.ssh/id_ed25519"
    experiment = two_sites(
        {"main": {"hosts": "a1", "after": ["one", "two"], "user": "physics", "run": script}}
    )
    experiment["use"] = {"one": ssh("a1, b1", "physics"), "two": ssh(["a1", "b2"], "chemistry, physics")}
    result = grid.run(experiment)
    assert result.out() == "physics\nphysics\n"
    assert result.out(kind="err").count("Permission denied") == 2
