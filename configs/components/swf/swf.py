"""Reads the Standard Workload Format: a line for each job, of 18 numbers, with -1 for what is not known."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

FIELDS = 18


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
    return Job(int(number), submitted, wait, run_time, int(given if given > 0 else asked), time_asked)


def read(path: Path) -> Iterator[Job]:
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
