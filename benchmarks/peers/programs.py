"""hal-cgp on Gymnasium's CartPole, in one process, with the workload of cgp's `benchmark` preset."""

import builtins
import sys
import time
from pathlib import Path

import gymnasium as gym

sys.path.insert(0, str(Path(__file__).parents[1]))
from timing import serve


def exec_in_frame(source, *namespaces, original=exec, **options):
    """hal-cgp reads what `exec` defined from `locals()`, which Python 3.13 stopped supporting."""
    frame = sys._getframe(1)
    if frame.f_globals["__name__"].startswith("cgp."):
        namespaces = (*namespaces, frame.f_globals)[0], frame.f_locals
    return original(source, *namespaces, **options)


builtins.exec = exec_in_frame
import cgp  # noqa: E402

GENOME = {
    "n_inputs": 4,
    "n_outputs": 2,
    "n_columns": 30,
    "n_rows": 1,
    "primitives": (cgp.Add, cgp.Sub, cgp.Mul, cgp.ConstantFloat),
}


def hal_cgp(runs, seconds):
    """Steps per second of some runs from scratch, which end with the generation that passes `seconds`."""
    env, lengths = gym.make("CartPole-v1"), []

    def objective(individual):
        if individual.fitness_is_None():
            program, observation, steps, ended = individual.to_func(), env.reset()[0], 0, False
            while not ended:
                left, right = program(*observation.tolist())
                observation, _, terminated, truncated, _ = env.step(int(right > left))
                steps, ended = steps + 1, terminated or truncated
            individual.fitness = float(steps)
            lengths.append(steps)
        return individual

    def run(seed):
        env.reset(seed=seed)
        lengths.clear()
        population, began = cgp.Population(4, seed, GENOME), time.process_time()
        algorithm = cgp.ea.MuPlusLambda(n_offsprings=16, mutation_rate=0.05)
        algorithm.initialize_fitness_parents(population, objective)
        while (elapsed := time.process_time() - began) < seconds:
            algorithm.step(population, objective)
        return sum(lengths) / elapsed

    return [run(seed) for seed in range(runs)]


serve(globals())
