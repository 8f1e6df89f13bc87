#!/usr/bin/python3 -BSE
"""Prints forecasts, each as its hosts, its value, and its predictor's recent mean error and name."""

import argparse
from pathlib import Path

from messages import SERVER_PORT, ask

parser = argparse.ArgumentParser(prog="nws", description=__doc__)
parser.add_argument(
    "resource", choices=["cpu", "bandwidth", "latency"], help="as a share of a core, in bit/s, or in s"
)
parser.add_argument("hosts", nargs="*", help="a host, or the two ends of a path; all by default")
arguments = parser.parse_args()
try:
    rows = ask(
        Path("/etc/nws-server").read_text().strip(), SERVER_PORT, [arguments.resource, *arguments.hosts], 60
    )
except OSError as failure:
    raise SystemExit(f"nws: the server does not answer: {failure}") from None
if not rows:
    raise SystemExit(f"nws: nothing measures the {arguments.resource} of {' to '.join(arguments.hosts)}")
for *hosts, value, error, predictor in rows:
    print(*hosts, f"{value:.6g}", f"{error:.3g}", predictor)
