"""evosax's OpenES on gymnax's CartPole, in the fastest form for a GPU that we know."""

import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from timing import serve

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
MAX_STEPS, UNROLL, GENERATIONS_PER_CALL = 500, 10, 50


def measure_evosax(population, episode_count, seconds):
    """Live steps per second of a run from scratch, compilation aside.

    Products are elementwise and the episode's scan is unrolled, so that XLA fuses many steps into a kernel.
    Generations are scanned too, so that Python is rarely involved.
    """
    import gymnax
    import jax
    import jax.numpy as jnp
    import optax
    from evosax.algorithms import Open_ES

    assert jax.default_backend() == "gpu"
    env, constants = gymnax.make("CartPole-v1")
    template = [jnp.zeros(shape) for shape in ((4, 16), (16,), (16, 2), (2,))]
    strategy = Open_ES(
        population, template, optimizer=optax.adam(0.05), std_schedule=optax.constant_schedule(0.1)
    )

    def count_steps(network, key):
        def advance(episode, _):
            observation, state, is_live, length = episode
            hidden = jnp.tanh((observation[:, None] * network[0]).sum(0) + network[1])
            action = jnp.argmax((hidden[:, None] * network[2]).sum(0) + network[3])
            observation, state, _, done, _ = env.step_env(key, state, action, constants)
            return (observation, state, is_live & ~done, length + is_live), None

        return jax.lax.scan(advance, (*env.reset(key, constants), True, 0), length=MAX_STEPS, unroll=UNROLL)[
            0
        ][3]

    def run_generation(carry, _):
        key, ask_key, play_key, tell_key = jax.random.split(carry[0], 4)
        networks, state = strategy.ask(ask_key, carry[1], strategy.default_params)
        play = jax.vmap(jax.vmap(count_steps, (None, 0)), (0, None))
        lengths = play(networks, jax.random.split(play_key, episode_count))
        state, _ = strategy.tell(tell_key, networks, -lengths.mean(1), state, strategy.default_params)
        return (key, state), lengths.sum()

    key = jax.random.PRNGKey(0)
    carry = key, strategy.init(key, template, strategy.default_params)
    run = jax.jit(lambda carry: jax.lax.scan(run_generation, carry, length=GENERATIONS_PER_CALL))
    jax.block_until_ready(run(carry))
    step_count, began = 0, time.perf_counter()
    while time.perf_counter() - began < seconds:
        carry, steps = run(carry)
        step_count += sum(steps.tolist())
    return step_count / (time.perf_counter() - began)


serve(globals())
