"""What the tests of the network share: theory for the link of `two_sites`, and jobs that measure it."""

import json
import re

# Each full segment carries 1448 bytes, and takes 1538 on the wire.
GOODPUT = 100e6 * 1448 / 1538
# Twice over the link and two LANs.
ROUND_TRIP = 2 * (20e-3 + 2 * 25e-6)
IPERF = {"iperf": {"hosts": "b[1-2]", "run": "iperf3 -s", "ready": {"port": 5201}}}


def sending_time(ip_bytes):
    """One way, stored and forwarded over two LANs and the link."""
    return (ip_bytes + 38) * 8 * (2 / 10e9 + 1 / 100e6)


def iperf_job(client, flags):
    return {"hosts": client, "after": "iperf", "run": f"iperf3 -J -R {flags} -c b{client[1]}"}


def steady_rate(result, job, skip):
    """The receiver's own mean, without the first seconds."""
    intervals = [interval["sum"] for interval in json.loads(result.out(job))["intervals"][skip:]]
    return 8 * sum(part["bytes"] for part in intervals) / sum(part["seconds"] for part in intervals)


def python_service(script, *arguments, port):
    return {
        "server": {
            "hosts": "b1",
            "run": ["python3", f"/grid/input/{script}", *arguments],
            "ready": {"port": port},
        }
    }


def client(command):
    return {"main": {"hosts": "a1", "after": "server", "run": command}}


def rates(result, job="main"):
    """The receiver's rate in each second."""
    return [interval["sum"]["bits_per_second"] for interval in json.loads(result.out(job))["intervals"]]


def pings(output):
    """The round trip in milliseconds, by the number of each echo that came back."""
    return {
        int(number): float(time) for number, time in re.findall(r"icmp_seq=(\d+) .*time=([\d.]+)", output)
    }
