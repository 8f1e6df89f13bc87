"""Runs vgrid for the benchmarks. The environment variable VGRID names another binary than the build's."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
VGRID = os.environ.get("VGRID") or str(ROOT / "build/vgrid")
TRANSFER = "/grid/setup/build/transfer"


def built(name: str) -> dict[str, Any]:
    """The set-up step that compiles a program of this folder into /grid/setup/build."""
    source = {f"/tmp/{name}.c": {"from": str(ROOT / f"bench/{name}.c")}}
    return {"build": {"files": source, "run": f"cc -O2 -o {name} /tmp/{name}.c -lm"}}


def marks_in(output: str) -> list[tuple[float, int]]:
    """The times and byte counts that the receiver of transfer.c has printed."""
    return [(float(time), int(count)) for time, count in map(str.split, output.splitlines())]


def run(
    experiment: dict[str, Any] | Path, *flags: str, status: int = 0, keep: Path | None = None
) -> tuple[Any, dict[str, str]]:
    """Returns the summary and each job's output. The results go to `keep`, if that is given."""
    with tempfile.TemporaryDirectory() as scratch:
        file, results = Path(scratch, "bench.yaml"), keep or Path(scratch, "results")
        if isinstance(experiment, Path):
            file = experiment
        else:
            file.write_text(json.dumps({"vgrid": 1, **experiment}))
        command = [VGRID, "run", str(file), "--quiet", "-o", str(results), *flags]
        process = subprocess.run(command, stderr=subprocess.PIPE if status else None, text=True)
        if process.returncode != status:
            raise SystemExit(f"vgrid exited with status {process.returncode}\n{process.stderr or ''}")
        outputs = {
            job.name: "".join(log.read_text() for log in sorted(job.glob("*.out")))
            for job in results.glob("logs/*")
        }
        return json.loads((results / "summary.json").read_text()), outputs
