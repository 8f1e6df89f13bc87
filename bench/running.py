"""Runs vgrid for the benchmarks."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]


def run(experiment: dict[str, Any] | Path, *flags: str) -> tuple[Any, dict[str, str]]:
    """Returns the summary and each job's output."""
    with tempfile.TemporaryDirectory() as scratch:
        file, results = Path(scratch, "bench.yaml"), Path(scratch, "results")
        if isinstance(experiment, Path):
            file = experiment
        else:
            file.write_text(json.dumps({"vgrid": 1, **experiment}))
        subprocess.run([ROOT / "build/vgrid", "run", file, "--quiet", "-o", results, *flags], check=True)
        outputs = {
            job.name: "".join(log.read_text() for log in sorted(job.glob("*.out"))) for job in results.glob("logs/*")
        }
        return json.loads((results / "summary.json").read_text()), outputs
