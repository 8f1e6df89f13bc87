"""Reads the Standard Workload Format: a line for each job, of 18 numbers, with -1 for what is not known."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

FIELDS = 18
# The values of the status field. A job that was swapped out has a line for each part, beside its own.
FAILED, COMPLETED, PART, LAST_PART_COMPLETED, LAST_PART_FAILED, CANCELLED = range(6)


class BadLog(Exception):
    pass


@dataclass(frozen=True)
class Job:
    """Times are in seconds. A negative figure is not known."""

    number: int
    submitted: float
    logged_wait: float
    run_time: float
    processors: int
    time_asked: float
    status: int

    @property
    def never_started(self) -> bool:
        return self.status == CANCELLED and self.run_time <= 0


def split(line: str) -> list[str]:
    """A spreadsheet saves a log with tabs, commas or semicolons, and perhaps with decimal commas."""
    line = line.replace('"', "").strip()
    if ";" in line or "\t" in line:
        cells = re.split(r"\s*;\s*|\s+", line)
    else:
        cells = line.split() if len(line.split()) == FIELDS else re.split(r"\s*,\s*|\s+", line)
    cells = [cell.rstrip(",").replace(",", ".") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


def to_job(cells: list[str]) -> Job:
    for position, cell in enumerate(cells, 1):
        if not is_number(cell):
            raise BadLog(f"field {position} is {cell[:20]!r}, not a number")
    if len(cells) != FIELDS:
        raise BadLog(f"a job has {FIELDS} fields, not {len(cells)}")
    number, submitted, wait, run_time, given, _, _, asked, time_asked = map(float, cells[:9])
    if submitted < 0:
        raise BadLog("the job has no submit time")
    processors = int(given if given > 0 else asked)
    return Job(int(number), submitted, wait, run_time, processors, time_asked, int(float(cells[10])))


def read_lines(path: Path) -> Iterator[Job]:
    # Comments may be in any encoding.
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        begun = False
        for position, line in enumerate(lines, 1):
            if "\0" in line:
                raise BadLog(f"{path}: not UTF-8 text; unpack it, or save it as UTF-8")
            cells = split(line)
            is_title = not begun and sum(map(is_number, cells)) <= len(cells) / 2
            if not cells or line.lstrip(' \t"').startswith(";") or is_title:
                continue
            begun = True
            try:
                yield to_job(cells)
            except BadLog as fault:
                raise BadLog(f"{path}:{position}: {fault}") from None


def read(path: Path) -> list[Job]:
    """Each job once, in the log's order. One that has only parts runs for their sum."""
    lines = list(read_lines(path))
    parts = range(PART, LAST_PART_FAILED + 1)
    whole = {line.number for line in lines if line.status not in parts}
    jobs: list[Job] = []
    places: dict[int, int] = {}
    for line in lines:
        if line.status not in parts:
            jobs.append(line)
        elif line.number in places:
            begun = jobs[places[line.number]]
            run_time = max(begun.run_time, 0) + max(line.run_time, 0)
            jobs[places[line.number]] = replace(begun, run_time=run_time, status=line.status)
        elif line.number not in whole:
            places[line.number] = len(jobs)
            jobs.append(line)
    return jobs
