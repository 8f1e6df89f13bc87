"""Job logs as users save them."""

import runpy

import pytest
from conftest import ROOT

swf = runpy.run_path(str(ROOT / "configs/components/swf/swf.py"))
ROWS = [
    "1 0 5 31.5 30 31.2 -1 32 600 -1 1 1 1 -1 -1 1 -1 -1",
    "2 8 -1 40 -1 -1 -1 4 -1 -1 1 1 1 -1 -1 1 -1 -1",
]
CLEAN = "; Version: 2.2\n" + "\n".join(ROWS) + "\n"
JOBS = [swf["Job"](1, 0, 5, 31.5, 30, 600, 1), swf["Job"](2, 8, -1, 40, 4, -1, 1)]


def read(folder, content):
    (folder / "log").write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(swf["read"](folder / "log"))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n  \n" + CLEAN.replace("\n", "\n\n").rstrip(),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "\t").replace("31.", "31,"),
        CLEAN.replace(" ", ",") + ",,,,\n",
        CLEAN.replace(" ", ", "),
        CLEAN.replace(" ", ";").replace("31.", "31,") + ";;;;\n",
        "Jobs of 2002\njob submit wait\n" + CLEAN,
        "2002 jobs of Seth\n" + CLEAN,
        ("; Åke\n" + CLEAN).encode("latin-1"),
    ],
)
def test_a_log_reads_the_same_however_it_is_saved(tmp_path, content):
    assert read(tmp_path, content) == JOBS


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace(" 40 ", " forty "), "log:3: field 4 is 'forty'"),
        (CLEAN.replace(" 31.5 ", " nan "), "log:2: field 4 is 'nan'"),
        (CLEAN.replace(" 600 ", " "), "log:2: a job has 18 fields, not 17"),
        ("1 0 5 31\n" + CLEAN, "log:1: a job has 18 fields, not 4"),
        (CLEAN.encode("utf-16"), "not UTF-8 text"),
    ],
)
def test_a_bad_log_is_refused_with_its_line(tmp_path, content, words):
    with pytest.raises(swf["BadLog"], match=words):
        read(tmp_path, content)


def line(number, run_time, status):
    return f"{number} 0 0 {run_time} 2 -1 -1 2 300 -1 {status} 1 1 -1 1 1 -1 -1\n"


def test_a_job_that_ran_in_parts_counts_once(tmp_path):
    with_own_line = line(1, 100, 1) + line(1, 60, 2) + line(1, 40, 3)
    only_parts = line(2, 10, 2) + line(3, 5, 0) + line(2, 20, 2) + line(2, 30, 4)
    jobs = read(tmp_path, with_own_line + only_parts)
    assert [(job.number, job.run_time) for job in jobs] == [(1, 100), (2, 60), (3, 5)]


def test_only_a_job_that_was_cancelled_in_the_queue_never_started(tmp_path):
    jobs = read(tmp_path, line(1, 0, 5) + line(2, -1, 5) + line(3, 7, 5) + line(4, 0, 1))
    assert [job.never_started for job in jobs] == [True, True, False, False]
