"""neat-python on Gymnasium's CartPole, in one process."""

import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import neat

sys.path.insert(0, str(Path(__file__).parents[1]))
from timing import serve


def _number(name, mean, spread):
    values = {
        "init_mean": mean,
        "init_stdev": spread,
        "init_type": "gaussian",
        "min_value": -30,
        "max_value": 30,
    }
    values |= {"mutate_power": spread / 2, "mutate_rate": 0.8 * spread, "replace_rate": 0.1 * spread}
    return {f"{name}_{key}": value for key, value in values.items()}


SETTINGS = {
    "NEAT": {
        "pop_size": 256,
        "fitness_criterion": "max",
        "fitness_threshold": 1e9,
        "reset_on_extinction": True,
        "no_fitness_termination": True,
    },
    "DefaultGenome": {
        "num_inputs": 4,
        "num_outputs": 2,
        "num_hidden": 0,
        "feed_forward": True,
        "initial_connection": "full_direct",
        "compatibility_disjoint_coefficient": 1.0,
        "compatibility_weight_coefficient": 0.5,
        **{f"{part}_{change}_prob": 0.2 for part in ("conn", "node") for change in ("add", "delete")},
        "single_structural_mutation": False,
        "structural_mutation_surer": "default",
        **{f"activation_{key}": "tanh" for key in ("default", "options")},
        **{f"aggregation_{key}": "sum" for key in ("default", "options")},
        **dict.fromkeys(("activation_mutate_rate", "aggregation_mutate_rate"), 0),
        **dict.fromkeys(("enabled_rate_to_true_add", "enabled_rate_to_false_add"), 0),
        "enabled_default": True,
        "enabled_mutate_rate": 0.01,
        **_number("bias", 0, 1),
        **_number("weight", 0, 1),
        **_number("response", 1, 0),
    },
    "DefaultSpeciesSet": {"compatibility_threshold": 3.0},
    "DefaultStagnation": {"species_fitness_func": "max", "max_stagnation": 20, "species_elitism": 2},
    "DefaultReproduction": {"elitism": 2, "survival_threshold": 0.2, "min_species_size": 2},
}


def neat_python(seed, seconds):
    """Steps per second of a run from scratch, which ends with the generation that passes `seconds`."""
    lines = [
        line
        for section, values in SETTINGS.items()
        for line in (f"[{section}]", *(f"{k}={v}" for k, v in values.items()))
    ]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "neat.ini")).write_text("\n".join(lines))
        config = neat.Config(
            neat.DefaultGenome,
            neat.DefaultReproduction,
            neat.DefaultSpeciesSet,
            neat.DefaultStagnation,
            str(path),
        )
    env, lengths = gym.make("CartPole-v1"), []

    def evaluate(genomes, config):
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            observation, genome.fitness, ended = env.reset()[0], 0, False
            while not ended:
                left, right = network.activate(observation.tolist())
                observation, _, terminated, truncated, _ = env.step(int(right > left))
                genome.fitness, ended = genome.fitness + 1, terminated or truncated
            lengths.append(genome.fitness)

    env.reset(seed=seed)
    population, began = neat.Population(config, seed=seed), time.process_time()
    while (elapsed := time.process_time() - began) < seconds:
        population.run(evaluate, 1)
    return sum(lengths) / elapsed


serve(globals())
