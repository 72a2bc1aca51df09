"""Short trial episodes that show how an external env treats its seed and its earlier episodes."""

from collections.abc import Callable
from contextlib import closing, suppress
from copy import deepcopy
from typing import Any, NamedTuple

import gymnasium
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

from ...core import InputError
from .adapters import ConformingEnv, Env
from .global_rng import hash_global_rngs, preserve_global_rngs

REPLAY_STEPS = 64
PROBE_SEED = 2**30
"""In the range of training episodes."""


class ReplayTraits(NamedTuple):
    is_reproducible: bool = True
    needs_new_instance: bool = False
    depends_on_seed: bool = True
    uses_global_rng: bool = False


class Trace(NamedTuple):
    transitions: list[Any]
    uses_global_rng: bool

    def matches(self, other: Trace) -> bool:
        return data_equivalence(tuple(self.transitions), tuple(other.transitions), exact=True)


def probe_replay(build: Callable[[], Env]) -> ReplayTraits:
    """Raises `InputError` if a wrapper carries state from one episode to the next."""
    with closing(build()) as env:
        for layer in _list_layers(env):
            if isinstance(layer, NormalizeObservation | NormalizeReward) and layer.update_running_mean:
                raise _make_wrapper_error(layer)
        if not (traces := _record_traces(env, (0, 1, 0))):
            return ReplayTraits()
    first, other, repeated = traces
    with closing(build()) as env:
        is_reproducible = all(first.matches(trace) for trace in _record_traces(env, (0,)))
        layer_count = len(_list_layers(env))
    needs_new_instance = is_reproducible and not first.matches(repeated)
    for index in range(layer_count if needs_new_instance else 0):
        with closing(build()) as env:
            traces = _record_traces(layer := _list_layers(env)[index], (0, 1, 0))
            if traces and not traces[0].matches(traces[2]):
                if index:
                    raise _make_wrapper_error(layer)
                break
    if needs_new_instance:
        with closing(build()) as env:
            (other,) = _record_traces(env, (1,)) or (other,)
    return ReplayTraits(
        is_reproducible and (needs_new_instance or first.matches(repeated)),
        needs_new_instance,
        not first.matches(other),
        first.uses_global_rng,
    )


def _list_layers(env: Env) -> list[Env]:
    """The unwrapped env, then each wrapper around it."""
    return [*_list_layers(env.env), env] if isinstance(env, gymnasium.Wrapper) else [env]


def _make_wrapper_error(wrapper: Env) -> InputError:
    return InputError(
        f"the wrapper {type(wrapper).__name__} carries state from one episode to the next, so no score would "
        "replay; remove it, freeze its statistics, or clear its state in reset"
    )


def _record_traces(env: Env, seed_offsets: tuple[int, ...]) -> list[Trace]:
    """Empty if the env raises. A run then meets the same error, and reports it with the episode's seed."""
    with suppress(Exception):
        return [_record_trace(ConformingEnv(env), PROBE_SEED + offset) for offset in seed_offsets]
    return []


def _record_trace(env: Env, seed: int) -> Trace:
    sample_action = _make_sampler(env)
    with preserve_global_rngs(seed):
        initial_hash = hash_global_rngs()
        transitions = [deepcopy(env.reset(seed=seed)[0])]
        for _ in range(REPLAY_STEPS):
            observation, reward, terminated, truncated, _ = env.step(sample_action())
            transitions.append((deepcopy(observation), reward))
            if terminated or truncated:
                break
        return Trace(transitions, hash_global_rngs() != initial_hash)


def _make_sampler(env: Env) -> Callable[[], Any]:
    space = deepcopy(env.action_space)
    space.seed(0)
    return space.sample


def measure_episode_length(env: Env, max_steps: int) -> int | None:
    """The length of one episode of random actions; None if it exceeds `max_steps` or the env raises."""
    sample_action = _make_sampler(env)
    with suppress(Exception), preserve_global_rngs(PROBE_SEED):
        env.reset(seed=PROBE_SEED)
        for length in range(1, max_steps + 1):
            if any(env.step(sample_action())[2:4]):
                return length
    return None
