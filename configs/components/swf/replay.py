"""Submits a log's jobs to Slurm at their times, and writes what Slurm's own records say of each."""

import argparse
import csv
import math
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import swf

# Slurm forgets a job 300 s after its end.
LOOK_EVERY = 120
UNDER_WAY = {"PENDING", "CONFIGURING", "RUNNING", "COMPLETING", "SUSPENDED", "REQUEUED"}


@dataclass
class Record:
    job: swf.Job
    state: str
    submit: int | None = None
    start: int | None = None
    end: int | None = None

    @property
    def wait(self) -> int | None:
        return None if self.start is None or self.submit is None else self.start - self.submit


def slurm(*command: str) -> str:
    environment = {**os.environ, "SLURM_TIME_FORMAT": "%s"}
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


class Replay:
    def __init__(self, speedup: float) -> None:
        self.speedup = speedup
        self.cores = int(slurm("sinfo", "--noheader", "--format=%C").split("/")[-1])
        self.origin = math.ceil(time.time())
        self.next_look = self.origin + LOOK_EVERY
        self.records: list[Record] = []
        self.under_way: dict[str, Record] = {}

    def run(self, jobs: list[swf.Job]) -> None:
        for job in jobs:
            due = self.origin + (job.submitted - jobs[0].submitted) / self.speedup
            while self.under_way and self.next_look < due:
                self.look()
            time.sleep(max(due - time.time(), 0))
            self.records.append(self.submit(job))
        while self.under_way:
            self.look()

    def submit(self, job: swf.Job) -> Record:
        if job.never_started:
            return Record(job, "SKIPPED_CANCELLED")
        if job.run_time < 0 or job.processors <= 0:
            return Record(job, "SKIPPED_INCOMPLETE")
        if job.processors > self.cores:
            return Record(job, "SKIPPED_TOO_LARGE")
        # The log says how long the job did run, even where that is more than it asked for.
        asked = max(job.time_asked, job.run_time)
        number = slurm(
            "sbatch",
            "--parsable",
            "--output=/dev/null",
            f"--job-name={job.number}",
            f"--ntasks={job.processors}",
            f"--time={max(math.ceil(asked / self.speedup / 60), 1)}",
            f"--wrap=exec sleep {job.run_time / self.speedup:f}",
        )
        record = self.under_way[number.strip()] = Record(job, "PENDING")
        return record

    def look(self) -> None:
        time.sleep(max(self.next_look - time.time(), 0))
        self.next_look = int(time.time()) + LOOK_EVERY
        rows = [
            row.split()
            for row in slurm("squeue", "-h", "--states=all", "--format=%i %T %V %S %e").splitlines()
        ]
        if lost := self.under_way.keys() - {row[0] for row in rows}:
            sys.exit(f"Slurm has forgotten its job {min(lost)}; MinJobAge must be above {LOOK_EVERY} s")
        for number, state, *times in rows:
            if number in self.under_way and state not in UNDER_WAY:
                record = self.under_way.pop(number)
                record.state = state
                record.submit, record.start, record.end = (int(moment) - self.origin for moment in times)


def report(records: list[Record], output: Path) -> None:
    with output.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["job", "processors", "state", "submit", "start", "end", "wait", "logged_wait"])
        for one in records:
            job = one.job
            logged = f"{job.logged_wait:.15g}" if job.logged_wait >= 0 else None
            table.writerow(
                [job.number, job.processors, one.state, one.submit, one.start, one.end, one.wait, logged]
            )
    waits = [one.wait for one in records if one.wait is not None]
    if not waits:
        sys.exit(f"No job could be replayed; {output} says why")
    print(
        f"{len(waits)} jobs replayed, {len(records) - len(waits)} skipped; "
        f"mean wait {statistics.mean(waits):.1f} s, longest {max(waits)} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--skip", type=int, required=True)
    parser.add_argument("--jobs", required=True)
    parser.add_argument("--speedup", type=float, required=True)
    parser.add_argument("--output", type=Path, required=True)
    arguments = parser.parse_args()
    last = None if arguments.jobs == "all" else arguments.skip + int(arguments.jobs)
    try:
        jobs = swf.read("/grid/input" / arguments.log)[arguments.skip : last]
        # A place that cannot be written should show now, and not after the replay.
        arguments.output.touch()
    except (OSError, swf.BadLog) as fault:
        sys.exit(str(fault))
    if not jobs:
        sys.exit(f"{arguments.log} has no job to replay, with {arguments.skip} skipped")
    replay = Replay(arguments.speedup)
    replay.run(sorted(jobs, key=lambda job: job.submitted))
    report(replay.records, arguments.output)


if __name__ == "__main__":
    main()
