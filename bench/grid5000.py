"""The Grid'5000 run of the benchmarks."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from running import ROOT, run

PAGE = 100_000


class Grid5000:
    """The first host of each site runs nginx, and every host fetches a page from its own site's with curl."""

    def __init__(self, platform: Path | None) -> None:
        if not platform:
            raise SystemExit("the part g5k needs --platform")
        command = [str(ROOT / "build/vgrid"), "import", str(platform)]
        self.grid = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        # A job that cannot start is still listed with its hosts.
        crash = {"at": "0 s", "hosts": "all", "set": {"state": "down"}}
        listing = {"list": {"hosts": "all", "at": "1 s", "run": ["true"]}}
        sites: dict[str, list[str]] = {}
        for job in self.run_with({"events": [crash], "jobs": listing}, status=1)["jobs"]:
            sites.setdefault(job["host"].split(".")[-1], []).append(job["host"])
        files = {"/tmp/nginx.conf": {"from": str(ROOT / "bench/nginx.conf")}, "/tmp/www/page": "x" * PAGE}
        servers = [hosts[0] for hosts in sites.values()]
        web = {"hosts": servers, "files": files, "run": "nginx -c /tmp/nginx.conf", "ready": {"port": 80}}
        fetch = ["curl", "--fail", "--silent", "--show-error", "--output", "/dev/null"]
        jobs = {
            site: {"hosts": hosts, "after": "web", "run": [*fetch, f"http://{hosts[0]}/page"]}
            for site, hosts in sites.items()
        }
        self.tasks = {"services": {"web": web}, "jobs": jobs}

    def run_with(self, keys: dict[str, Any], *flags: str, status: int = 0, keep: Path | None = None) -> Any:
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "grid5000.yaml")
            file.write_text(
                self.grid + "".join(f"{key}: {json.dumps(value)}\n" for key, value in keys.items())
            )
            return run(file, *flags, status=status, keep=keep)[0]

    def run(self, *flags: str, keep: Path | None = None) -> Any:
        """Returns the summary."""
        return self.run_with(self.tasks, *flags, keep=keep)
