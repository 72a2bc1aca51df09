"""The peers that need an environment of their own."""

import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from timing import rare_flaps, serve, single_env_rate

POPULATION, MAX_STEPS = 256, 500


def flappy_bird():
    import flappy_bird_gymnasium  # noqa: F401 - registers the id
    import gymnasium as gym

    return single_env_rate(gym.make("FlappyBird-v0", use_lidar=False), rare_flaps())


def evosax(seed, seconds):
    """Live steps per second of a run from scratch, compilation aside.

    This is the peer's fastest form: `step_env` skips the auto-reset, and the loop ends with the last episode.
    """
    import gymnax
    import jax
    import jax.numpy as jnp
    import optax
    from evosax.algorithms import Open_ES

    env, constants = gymnax.make("CartPole-v1")
    template = [jnp.zeros(shape) for shape in ((4, 16), (16,), (16, 2), (2,))]
    strategy = Open_ES(
        POPULATION, template, optimizer=optax.adam(0.05), std_schedule=optax.constant_schedule(0.1)
    )

    def episode_length(key, network):
        def advance(episode):
            observation, state, _, length = episode
            action = jnp.argmax(jnp.tanh(observation @ network[0] + network[1]) @ network[2] + network[3])
            observation, state, _, done, _ = env.step_env(key, state, action, constants)
            return observation, state, done, length + 1

        def is_live(episode):
            return ~episode[2] & (episode[3] < MAX_STEPS)

        return jax.lax.while_loop(is_live, advance, (*env.reset(key, constants), False, 0.0))[3]

    @jax.jit
    def generation(key, state):
        key, ask_key, play_key, tell_key = jax.random.split(key, 4)
        networks, state = strategy.ask(ask_key, state, strategy.default_params)
        lengths = jax.vmap(episode_length)(jax.random.split(play_key, POPULATION), networks)
        state, _ = strategy.tell(tell_key, networks, -lengths, state, strategy.default_params)
        return key, state, lengths.sum()

    def run(seconds):
        key = jax.random.PRNGKey(seed)
        state = jax.block_until_ready(strategy.init(key, template, strategy.default_params))
        began, steps = time.perf_counter(), []
        while time.perf_counter() - began < seconds or len(steps) < 3:
            key, state, live_steps = generation(key, state)
            steps.append(live_steps)
        return sum(map(int, steps)) / (time.perf_counter() - began)

    run(0)
    return run(seconds)


serve(globals())
