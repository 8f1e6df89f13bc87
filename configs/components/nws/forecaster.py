"""Forecasts a series with many simple predictors, and trusts the one that has lately been least wrong."""

from collections import deque
from collections.abc import Callable
from statistics import fmean, median

Predictor = Callable[[list[float]], float]

KEPT = 64
# How many of a predictor's latest errors count.
JUDGED = 16


def over_last(count: int, summarise: Predictor) -> Predictor:
    return lambda values: summarise(values[-count:])


def smoothing(gain: float) -> Predictor:
    def predict(values: list[float]) -> float:
        level = values[0]
        for value in values:
            level += gain * (value - level)
        return level

    return predict


PREDICTORS: dict[str, Predictor] = {
    "last": lambda values: values[-1],
    **{f"mean-of-{count}": over_last(count, fmean) for count in (4, 16, KEPT)},
    **{f"median-of-{count}": over_last(count, median) for count in (5, 21)},
    **{f"smoothing-{gain}": smoothing(gain) for gain in (0.2, 0.5)},
}


class Forecaster:
    def __init__(self) -> None:
        self.values: list[float] = []
        self.forecasts: dict[str, float] = {}
        self.errors: dict[str, deque[float]] = {name: deque(maxlen=JUDGED) for name in PREDICTORS}

    def add(self, value: float) -> None:
        for name, forecast in self.forecasts.items():
            self.errors[name].append(abs(forecast - value))
        self.values = [*self.values[1 - KEPT :], value]
        self.forecasts = {name: predict(self.values) for name, predict in PREDICTORS.items()}

    def forecast(self) -> tuple[float, float, str]:
        """The next value, the mean absolute error of its predictor, and that one's name."""
        errors = {name: fmean(self.errors[name] or [0]) for name in PREDICTORS}
        best = min(errors, key=errors.__getitem__)
        return self.forecasts[best], errors[best], best
