"""CMA-ES. Equation numbers are those of Hansen, "The CMA Evolution Strategy: A Tutorial" (2016)."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ...core import Array, InputError, Settings, setting
from .base import MAX_POPULATION, Optimizer, share_among_ties
from .bounds import Bounds

MAX_FULL_SIZE, MAX_AUTOMATIC_DIAGONAL_SIZE = 5000, 20_000
MAX_CONDITION = 1e14
MAX_SPREAD = 1e12
SPREAD_FRACTION = 0.25
"""No axis has a standard deviation above this fraction of the radius that confines the mean."""


class Cma(Optimizer):
    """The covariance matrix adaptation evolution strategy, with active updates and optional bounds.

    With `diagonal` it is the separable form of Ros and Hansen (2008), whose cost is linear in the genome's
    size. Genomes of 5,001 to 20,000 numbers always get that form, and larger ones need it set.

    Where fitness is flat or scale-free, as it is for a policy that takes its largest output, plain CMA-ES
    grows weights without bound. So the mean and the step size are confined to a box. The box doubles when the
    mean reaches it with a median fitness above the best at the last doubling, so distant optima are found.
    """

    class Options(Settings):  # pyright: ignore[reportIncompatibleVariableOverride]
        population: int = setting(
            0, "Genomes in a generation; 0 means 4 + 3 ln(size).", ge=0, le=MAX_POPULATION
        )
        sigma: float = setting(0.3, "Standard deviation of the first samples.", gt=0, le=1e6)
        diagonal: bool = setting(False, "Adapt only each gene's own variance.")
        min_sigma: float = setting(0.0, "The step size never falls below this.", ge=0, le=1e6)
        restart_after: int = setting(
            0, "If not 0, start afresh after this many generations without a record.", ge=0, le=10**9
        )
        scale_limit: float = setting(
            32.0,
            "The mean stays within this many times `sigma` of its start, until better fitness doubles the "
            "limit. 0 is no limit.",
            ge=0,
            le=1e12,
        )
        max_drift: float = setting(
            0.04,
            "The fraction of the covariance matrix that may be relearnt between decompositions.",
            ge=0,
            le=0.5,
        )

        stored_defaults: ClassVar[Mapping[str, Any]] = {"scale_limit": 0.0, "max_drift": 0.0}

    state_names = ("mean", "sigma", "covariance", "axes", "scales", "sigma_path", "covariance_path")

    @property
    def population_size(self) -> int:
        return self.options.population or 4 + int(3 * math.log(self.space.size))

    def _start(self) -> None:
        size = self.space.size
        if self.population_size < 4:
            raise InputError(f"cma needs a population of at least 4, not {self.population_size}")
        if size > MAX_FULL_SIZE:
            if size > MAX_AUTOMATIC_DIAGONAL_SIZE and not self.options.diagonal:
                raise InputError(
                    f"a full covariance of {size:,} genes exceeds {MAX_FULL_SIZE:,}; set diagonal"
                )
            self.options = self.options.replace(diagonal=True)
        self._bounds = Bounds(self.space)
        if self.options.restart_after:
            self.state_names = (*Cma.state_names, "record", "record_generation", "first_generation")
        if self.options.scale_limit:
            self.state_names = (*dict.fromkeys((*self.state_names, "record")), "radius", "radius_fitness")
        self._set_rates(size, self.population_size)
        self._begin_search(0)
        share_among_ties(self._weights, self._weights)  # This compiles its kernel, before any clock starts.

    def _begin_search(self, generation: int) -> None:
        size, diagonal = self.space.size, self.options.diagonal
        self.record, self.record_generation, self.first_generation = -math.inf, generation, generation
        self.mean, self.sigma = self._bounds.start(), np.float64(self.options.sigma)
        self.covariance = np.ones(size) if diagonal else np.eye(size)
        self.axes, self.scales = np.eye(0 if diagonal else size), np.ones(size)
        self.sigma_path, self.covariance_path = np.zeros((2, size))
        self._center, self.radius_fitness = self.mean, -math.inf
        self.radius = self.options.scale_limit * max(self.options.sigma, self.options.min_sigma) or math.inf

    def _set_rates(self, size: int, population: int) -> None:
        raw = math.log((population + 1) / 2) - np.log(np.arange(1, population + 1))  # (49)
        good, bad = raw[: population // 2], raw[population // 2 :]
        mass = good.sum() ** 2 / (good**2).sum()
        self._sigma_rate = (mass + 2) / (size + mass + 5)  # (55)
        self._damping = 1 + 2 * max(0, math.sqrt((mass - 1) / (size + 1)) - 1) + self._sigma_rate
        self._path_rate = (4 + mass / size) / (size + 4 + 2 * mass / size)  # (56)
        speed_up = (size + 2) / 3 if self.options.diagonal else 1.0
        self._rank_one_rate = one = speed_up * 2 / ((size + 1.3) ** 2 + mass)  # (57)
        rank_mu = speed_up * 2 * (0.25 + mass + 1 / mass - 2) / ((size + 2) ** 2 + mass)  # (58)
        self._rank_mu_rate = many = min(1 - one, rank_mu)
        bad_mass = bad.sum() ** 2 / (bad**2).sum()
        bad_share = min(
            1 + one / many, 1 + 2 * bad_mass / (mass + 2), (1 - one - many) / (size * many)
        )  # (50-52)
        self._weights = np.concatenate([good / good.sum(), bad_share * bad / -bad.sum()])  # (53)
        self._expected_length = math.sqrt(size) * (1 - 1 / (4 * size) + 1 / (21 * size**2))
        # The decomposition is the cubic cost, and the matrix changes little between so many generations.
        self._decompose_every = max(
            1, int(1 / (2 * size * (one + many))), int(self.options.max_drift / (one + many))
        )

    def _rotate(self, vectors: Array) -> Array:
        return vectors if self.options.diagonal else vectors @ self.axes.T

    def _sample(self) -> Array:
        self._normal = self._generator().standard_normal((self.population_size, self.space.size))  # (38)
        self._steps = self._rotate(self._normal * self.scales)  # (39)
        return self._bounds.genomes(self.mean + self.sigma * self._steps)  # (40)

    def _update(self, fitness: Array) -> None:
        if fitness.max() > self.record:
            self.record, self.record_generation = fitness.max(), self.generation
        if 0 < self.options.restart_after <= self.generation - self.record_generation:
            self._begin_search(self.generation + 1)
            return
        if fitness.min() == fitness.max():
            return  # A flat generation says nothing, and learning from it would only be a random walk.
        size, weights = self.space.size, share_among_ties(self._weights, fitness)
        selected = share_among_ties(np.maximum(self._weights, 0), fitness)
        step, whitened = selected @ self._steps, self._rotate(selected @ self._normal)  # (41)
        mean = self.mean + self.sigma * step  # (42)
        if np.abs(mean - self._center).max() > self.radius:
            mean = self._confine_mean(mean, fitness)
            # The paths get the step that was taken, or a push against the box would inflate sigma.
            step = (mean - self.mean) / self.sigma
            whitened = self._rotate((step if self.options.diagonal else step @ self.axes) / self.scales)
        self.mean = mean

        # Ties spread the weights, which shortens the step; the paths need its true variance.
        mass, rate = 1 / (selected**2).sum(), self._sigma_rate
        self.sigma_path = (1 - rate) * self.sigma_path + math.sqrt(
            rate * (2 - rate) * mass
        ) * whitened  # (43)
        length = np.linalg.norm(self.sigma_path) / self._expected_length
        self.sigma = self.sigma * math.exp(min(1.0, rate / self._damping * (length - 1)))  # (44)
        age = self.generation + 1 - int(self.first_generation)
        steady = length / math.sqrt(1 - (1 - rate) ** (2 * age)) < 1.4 + 2 / (size + 1)

        path_variance = self._path_rate * (2 - self._path_rate)
        self.covariance_path = (1 - self._path_rate) * self.covariance_path  # (45)
        self.covariance_path += steady * math.sqrt(path_variance * mass) * step
        self._update_covariance(weights, 0.0 if steady else path_variance)
        largest_scale = self.scales.max()
        self.sigma = np.minimum(max(self.sigma, self.options.min_sigma), MAX_SPREAD / largest_scale)
        if self.sigma * max(1.0, largest_scale) > SPREAD_FRACTION * self.radius:
            self._confine_spread()

    def _confine_mean(self, mean: Array, fitness: Array) -> Array:
        if np.median(fitness) > self.radius_fitness:
            self.radius, self.radius_fitness = 2 * self.radius, self.record
        return np.clip(mean, self._center - self.radius, self._center + self.radius)

    def _confine_spread(self) -> None:
        """Shorten only the long axes, since a smaller sigma would collapse the short ones too."""
        max_spread = max(SPREAD_FRACTION * self.radius, self.options.min_sigma)
        if (excess := self.sigma / max_spread) > 1:  # Only the product of sigma and the scales matters.
            self.sigma, self.scales = np.float64(max_spread), self.scales * excess
            self.covariance, self.covariance_path = self.covariance * excess**2, self.covariance_path * excess
        scales = np.minimum(self.scales, max_spread / self.sigma)
        if self.options.diagonal:
            self.covariance = scales**2
        elif (scales < self.scales).any():
            shrinkage = (self.axes * (scales / self.scales)) @ self.axes.T
            self.covariance = shrinkage @ self.covariance @ shrinkage
        self.scales = scales

    def _update_covariance(self, weights: Array, lost_variance: float) -> None:
        one, many, path = self._rank_one_rate, self._rank_mu_rate, self.covariance_path
        kept = 1 + one * lost_variance - one - many * weights.sum()
        weights = np.where(
            weights < 0, weights * self.space.size / (self._normal**2).sum(axis=1), weights
        )  # (46)
        if self.options.diagonal:
            variances = kept * self.covariance + one * path**2 + many * weights @ self._steps**2
            self.covariance = np.maximum(variances, variances.max() / MAX_CONDITION)
            self.scales = np.sqrt(self.covariance)
            return
        vectors = np.vstack([path, self._steps])
        self.covariance *= kept  # (47)
        self.covariance += (vectors.T * np.append(one, many * weights)) @ vectors
        if (self.generation + 1) % self._decompose_every == 0:
            variances, axes = np.linalg.eigh(self.covariance)
            floor = variances[-1] / MAX_CONDITION
            self.covariance[np.diag_indices(len(axes))] += max(0.0, floor - variances[0])
            self.axes, self.scales = np.ascontiguousarray(axes), np.sqrt(np.maximum(variances, floor))

    def candidates(self) -> Array:
        return self._bounds.genomes(self.mean[None])

    def statistics(self) -> dict[str, float]:
        return {"sigma": float(self.sigma)}

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)
        if not 0 <= self.first_generation <= self.generation:
            raise InputError("the optimiser's last restart is not among its generations")

    def exhausted(self) -> bool:
        return bool(self.sigma * self.scales.max() < 1e-15 * max(np.abs(self.mean).max(), 1e-15))
