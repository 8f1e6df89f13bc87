"""Usage: broker.py POLICY TASKS DEADLINE BUDGET PROGRAM

Runs PROGRAM once for each task, by ssh on the hosts that the file `sites` lists. Whenever a core is free,
the policy chooses a site or decides to wait. A task is not started if it would pass the budget, or once the
deadline has come.
"""

import subprocess
import sys
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Site:
    name: str
    cores: int
    speed: float
    core_hour: float
    running: int = 0
    started: int = 0
    # The share of a core that a task can expect.
    free: float = 1

    def cost(self) -> float:
        return work / self.speed * self.core_hour / 3600

    def seconds(self) -> float:
        return work / (self.speed * max(self.free, 0.01))

    def tasks_within(self, seconds: float) -> float:
        """Those that run are taken to be half done."""
        return max(self.cores * seconds / self.seconds() - self.running / 2, 0)


def round_robin() -> Site | None:
    site = sites[sum(site.started for site in sites) % len(sites)]
    return site if site.running < site.cores else None


def cheapest() -> Site | None:
    """Takes a dearer site only for the tasks that the cheaper ones cannot do by the deadline."""
    left = float(len(waiting))
    for site in sorted(sites, key=Site.cost):
        if site.running < site.cores and left > 0:
            return site
        left -= site.tasks_within(0.9 * (deadline - time.monotonic()))
    return None


def fastest() -> Site | None:
    """Takes a slower site only if the faster ones would not be through with all tasks before it ends one."""
    ranked = sorted(sites, key=Site.seconds)
    for rank, site in enumerate(ranked):
        if site.running < site.cores:
            return (
                site
                if sum(one.tasks_within(site.seconds()) for one in ranked[:rank]) < len(waiting)
                else None
            )
    return None


def forecast() -> Site | None:
    """The same, with each site's speed cut by the load that the monitors expect."""
    lines = subprocess.check_output(["nws", "cpu"], text=True).splitlines()
    shares = {host: float(share) for host, share, *_ in map(str.split, lines)}
    for site in sites:
        # The sensor also competes with this broker's own tasks.
        site.free = min(shares[site.name] * max((site.running + 1) / site.cores, 1), 1)
    return fastest()


def run(site: Site, task: int) -> float:
    """Returns the task's CPU time."""
    return float(subprocess.check_output(["ssh", site.name, program, str(task)]).split()[1])


policy = {"round-robin": round_robin, "cheapest": cheapest, "fastest": fastest, "forecast": forecast}[
    sys.argv[1]
]
waiting = list(range(int(sys.argv[2])))
deadline, budget, program = time.monotonic() + float(sys.argv[3]), float(sys.argv[4]), sys.argv[5]
sites = [
    Site(name, int(cores), float(speed), float(price))
    for name, cores, speed, price in map(str.split, Path("sites").read_text().splitlines())
]
# A task's CPU time multiplied by its site's speed. This guess gives way to what the last task took.
work = 1.0
spent, done = 0.0, 0
running: dict[Future[float], Site] = {}

with ThreadPoolExecutor(sum(site.cores for site in sites)) as pool:
    while True:
        while waiting and time.monotonic() < deadline and (chosen := policy()):
            if spent + sum(site.cost() for site in [chosen, *running.values()]) > budget:
                break
            chosen.running += 1
            chosen.started += 1
            running[pool.submit(run, chosen, waiting.pop())] = chosen
        if not running:
            break
        for ended in wait(running, timeout=5, return_when=FIRST_COMPLETED).done:
            site = running.pop(ended)
            site.running -= 1
            work = ended.result() * site.speed
            spent += site.cost()
            done += time.monotonic() <= deadline

print(
    f"{done} tasks done by the deadline, for {spent:.4f}:",
    *(f"{site.started} on {site.name}" for site in sites),
)
