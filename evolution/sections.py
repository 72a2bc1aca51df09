"""The parts of a config that belong to the run loop."""

from ..core import Settings, setting

MAX_EPISODES = 10**6


class Evaluation(Settings):
    """Which episodes a run plays."""

    episodes: int = setting(1, "Training episodes in one evaluation of a genome.", ge=1, le=MAX_EPISODES)
    fresh_episodes: bool = setting(
        True, "Draw new training episodes, the same for all genomes, each generation."
    )
    hold_episodes: int = setting(
        1, "With `fresh_episodes`, the generations for which each draw is kept.", ge=1, le=2**62
    )
    episode_steps: int | None = setting(
        None, "Cut an optimiser's training episodes after this many steps, but no others.", ge=1, le=2**62
    )
    validation_share: float = setting(
        0.1, "The most of the steps that choosing the champion takes.", ge=0, le=0.1
    )
    validation_episodes: int = setting(
        256, "The most episodes on which candidates are compared.", ge=4, le=MAX_EPISODES
    )
    test_episodes: int = setting(100, "Test episodes that give the score.", ge=1, le=MAX_EPISODES)
    curve_episodes: int = setting(
        0, "Test episodes for each point of a test curve, played off the clock.", ge=0, le=MAX_EPISODES
    )


class Budget(Settings):
    """A run stops after the generation in which it reaches any of these."""

    steps: int | None = setting(None, "Steps of live episodes, validation included.", ge=1, le=2**62)
    evaluations: int | None = setting(
        None, "Genomes evaluated; for an RL baseline, episodes.", ge=1, le=2**62
    )
    seconds: float | None = setting(None, "Wall time, without compilation and the final test.", gt=0)
    cpu_seconds: float | None = setting(None, "The same in process time, summed over threads.", gt=0)
