"""Searching over settings, by Optuna's tree-structured Parzen estimator."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Self

from pydantic import JsonValue, model_validator

from ..core import Settings
from ..core.extras import require_extra

RANDOM_TRIALS = 8
DIGITS = 3
"""People read the result, and no search is finer than this."""


class Range(Settings):
    """Either `choices`, or numbers from `low` to `high`, which are whole if both of those are."""

    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    choices: tuple[JsonValue, ...] = ()

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        if self.choices and self.low is None and self.high is None:
            return self
        if self.choices or self.low is None or self.high is None:
            raise ValueError("give either choices, or low and high")
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high, and above 0 on a log scale")
        return self

    @property
    def extremes(self) -> tuple[Any, ...]:
        return self.choices or (self.low, self.high)

    def suggest(self, trial: Any, name: str) -> Any:
        if self.choices:  # By index, since Optuna takes no lists.
            return self.choices[trial.suggest_categorical(name, range(len(self.choices)))]
        if isinstance(self.low, int) and isinstance(self.high, int):
            return trial.suggest_int(name, self.low, self.high, log=self.log)
        rounded = float(f"{trial.suggest_float(name, self.low, self.high, log=self.log):.{DIGITS}g}")
        return sorted([*self.extremes, rounded])[1]


class Trial(NamedTuple):
    settings: dict[str, Any]
    score: float


def search(
    space: Mapping[str, Range], objective: Callable[[dict[str, Any]], float], *, trials: int, seed: int = 0
) -> Iterator[Trial]:
    """Yield each trial as it ends. Higher is better, and NaN worst. The same scores give the same trials."""
    require_extra("studies", "optuna", "Tuning")
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        sampler = optuna.samplers.TPESampler(seed=seed % 2**32, n_startup_trials=RANDOM_TRIALS)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for _ in range(trials):
            asked = study.ask()
            settings = {name: values.suggest(asked, name) for name, values in space.items()}
            score = objective(settings)
            study.tell(asked, score if math.isfinite(score) else -math.inf)
            yield Trial(settings, score)
    finally:
        optuna.logging.set_verbosity(verbosity)
