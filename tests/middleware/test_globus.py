"""The examples for GSI, GridFTP and GRAM."""

import pytest
from pytest import approx

pytestmark = pytest.mark.both_networks


def test_a_proxy_expires_after_twelve_hours(grid):
    result = grid.example("gsi")
    lines = result.out("expire").splitlines()
    assert "Proxy Verify OK" in lines
    assert int(lines[-2].removeprefix("seconds left: ")) == approx(60, abs=2)
    assert lines[-1] == "store.east"
    assert "expired" in result.out("expire", "err")


@pytest.mark.parametrize("start", ["1999-12-31", "now", "2037-12-01"])
def test_certificates_are_valid_at_the_runs_date(desk, start):
    assert desk.example("gsi", start=start).out("expire").endswith("store.east\n")


def test_gridftp_copies_in_parallel_and_between_third_parties(grid):
    result = grid.example("gridftp")
    assert result.out("verify") == result.out("upload") + "grid\n"
    # The client's own link needs this long for the file, so the second copy cannot have passed through it.
    through_the_client = 10e6 * 8 / (20e6 * 1448 / 1538)
    assert result.took("third-party") < through_the_client < result.took("upload")
    transfers = "".join(
        log.read_text() for log in result.folder.glob("hosts/*/gridftp-transfers.log")
    ).splitlines()
    assert len(transfers) == 3
    assert all("STREAMS=4" in line and "NBYTES=10000000" in line for line in transfers)


def test_gram_runs_and_submits_jobs(grid):
    result = grid.example("gram")
    assert result.out("foreground") == "gate.east\ngrid\n"
    assert result.out("batch").splitlines()[-3:] == ["ACTIVE", "DONE", "gate.east"]
    assert result.took("batch") > 60
