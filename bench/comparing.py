"""Holds runs in vgrid against native runs, and says how sure the result is."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

# The 97.5th percentile of Student's t, from one degree of freedom up.
STUDENT = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)
HEADINGS = ("Native (s)", "vgrid (s)", "Error (95%)", "Native against native (95%)")


@dataclass(frozen=True)
class Timing:
    # What the program reports for its measured part.
    seconds: float
    # What the whole command costs the machine: CPU time natively, and real time in vgrid.
    cost: float
    # The share of the job's time that vgrid calls uncertain.
    uncertain: float | None = None


@dataclass(frozen=True)
class Estimate:
    """A relative difference, with its 95% confidence interval if there is more than one sample."""

    value: float
    interval: tuple[float, float] | None

    def __str__(self) -> str:
        bounds = f" ({self.interval[0]:+.1%} to {self.interval[1]:+.1%})" if self.interval else ""
        return f"{self.value:+.1%}{bounds}"


def student(freedom: int) -> float:
    """Beyond the table, a series in 1 / `freedom` is right to 0.1%."""
    return STUDENT[freedom - 1] if freedom <= len(STUDENT) else 1.96 + 2.372 / freedom + 2.823 / freedom**2


def estimate(log_ratios: Sequence[float], hidden_variance: float = 0) -> Estimate:
    mean, count = statistics.fmean(log_ratios), len(log_ratios)
    if count == 1:
        return Estimate(math.expm1(mean), None)
    reach = student(count - 1) * math.sqrt((statistics.variance(log_ratios) + hidden_variance) / count)
    return Estimate(math.expm1(mean), (math.expm1(mean - reach), math.expm1(mean + reach)))


@dataclass(frozen=True)
class Comparison:
    """Each run in vgrid lies between two native runs."""

    native: list[Timing]
    virtual: list[Timing]

    def error(self) -> Estimate:
        """The geometric mean of each virtual run over its two neighbours, which cancels a steady drift."""
        neighbours = list(pairwise(math.log(run.seconds) for run in self.native))
        log_ratios = [
            math.log(run.seconds) - (before + after) / 2
            for run, (before, after) in zip(self.virtual, neighbours, strict=True)
        ]
        # Successive ratios share a native run, so their spread shows only half of the native variance.
        native_variance = statistics.fmean((after - before) ** 2 for before, after in neighbours) / 2
        return estimate(log_ratios, native_variance / 2)

    def noise(self) -> Estimate:
        """The error that a perfect model would show: every second native run over the one before it."""
        pairs = list(pairwise(self.native))[::2]
        return estimate([math.log(after.seconds / before.seconds) for before, after in pairs])

    def cells(self) -> list[str]:
        """What goes under `HEADINGS`."""
        medians = (statistics.median(run.seconds for run in side) for side in (self.native, self.virtual))
        return [*(f"{median:.4f}" for median in medians), str(self.error()), str(self.noise())]


def compare(natively: Callable[[], Timing], in_vgrid: Callable[[], Timing], pairs: int) -> Comparison:
    comparison = Comparison([natively()], [])
    for _ in range(pairs):
        comparison.virtual.append(in_vgrid())
        comparison.native.append(natively())
    return comparison


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_headings(*headings: str) -> None:
    print_row(*headings)
    print("|---" * len(headings) + "|", flush=True)
