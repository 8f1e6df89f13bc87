"""Runs vgrid for the benchmarks."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]


def run(experiment: dict[str, Any] | Path, *flags: str, status: int = 0) -> tuple[Any, dict[str, str]]:
    """Returns the summary and each job's output."""
    with tempfile.TemporaryDirectory() as scratch:
        file, results = Path(scratch, "bench.yaml"), Path(scratch, "results")
        if isinstance(experiment, Path):
            file = experiment
        else:
            file.write_text(json.dumps({"vgrid": 1, **experiment}))
        command = [str(ROOT / "build/vgrid"), "run", str(file), "--quiet", "-o", str(results), *flags]
        process = subprocess.run(command, stderr=subprocess.PIPE if status else None, text=True)
        if process.returncode != status:
            raise SystemExit(f"vgrid exited with status {process.returncode}\n{process.stderr or ''}")
        outputs = {
            job.name: "".join(log.read_text() for log in sorted(job.glob("*.out")))
            for job in results.glob("logs/*")
        }
        return json.loads((results / "summary.json").read_text()), outputs
