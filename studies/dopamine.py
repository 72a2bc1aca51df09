from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np

from ..agents import Agent, GenomeSpace
from ..agents.rstdp import Rstdp
from ..agents.scripted import Scripted
from ..agents.spiking.dopamine import HIGHEST, METHODS, Method, MethodName
from ..core import Array, Rollout, setting
from ..core.records import INTERVAL_MS
from ..core.seeds import FIRST_TEST_SEED, run_seeds
from ..envs.animat import Animat, AnimatQuadropus, AnimatStingray
from ..evolution.optimizers.cma import Cma
from .dopamine_figures import EVOLVED, Results, draw_distances, draw_parameters, draw_searches
from .estimates import with_interval
from .notebook import Notebook
from .study import Study
from .swimming import Lives, Swimmer, agent_swimmer, all_together, random_spikes, swim

BODIES = {"Quadropus": AnimatQuadropus, "Stingray": AnimatStingray}
PUBLISHED = {
    "Quadropus": Method(0.04, 0.79, 0.54, 1.92, 0.78),
    "Stingray": Method(1.82, 0.83, 0.86, 0.8, 0.67),
}
"""The best of IFDM-STDP, from the thesis's Table 6.6."""
FROZEN = Method(induced_firing=0.0, modulation=1.0, delay=0.0, attenuation=0.0, absorption=0.0)
"""Only dopamine could change a weight, and none is released."""
FIRST_STEP_SIZE = 0.5


class Dopamine(Study):
    """Does dopamine that spreads through a body teach it to swim farther than simpler rules do?

    As in section 6.1.5 of Dennis Wilson's thesis, CMA-ES evolves the dopamine's parameters for a network
    that is wired at random for each life, and is rewarded for each new record of speed. R-STDP has one free
    parameter, DA-STDP two and IFDM-STDP five. The thesis finds that IFDM-STDP goes farthest.

    Here the fitness is the final distance, each generation has a new network, and what a search ends with,
    its mean, is scored on networks that it never saw. Any twitching drifts, so each of those lives is then
    lived again with the same rewards in a random order. Only a lead over that life shows that it matters
    which spikes a reward follows.
    """

    quick: ClassVar[dict[str, Any]] = {
        "runs": 2,
        "generations": 2,
        "population": 4,
        "lives": 1,
        "life_ms": 1500,
    }
    full: ClassVar[dict[str, Any]] = {
        "runs": 20,
        "generations": 50,
        "population": 0,
        "lives": 16,
        "step_ms": 1,
    }

    runs: int = setting(
        5, "Searches for each method and body, with seeds from 0. The thesis has 20.", ge=1, le=50
    )
    generations: int = setting(5, "Generations of a search. The thesis has 50.", ge=1, le=10_000)
    population: int = setting(8, "Lives in a generation. 0 is the thesis's: 4, 6 and 8.", ge=0, le=1000)
    lives: int = setting(4, "Test lives for each run. All methods share their seeds.", ge=1, le=32)
    life_ms: int = setting(
        20_000, "The length of a life.", ge=INTERVAL_MS, le=40_000, multiple_of=INTERVAL_MS
    )
    step_ms: Literal[1, 2, 5, 10] = setting(10, "Spikes reach the body this often. The thesis has 1.")

    def run(self, notebook: Notebook) -> None:
        with ThreadPoolExecutor(notebook.workers) as threads:
            results = {body: self._measure(body, notebook, partial(_each, threads)) for body in BODIES}
        notebook.heading("Distances")
        notebook.text(
            "A run's figure is the mean final distance of its test lives, and a lead is over the lives "
            "with the same seeds. Each cell has the median over runs, with a 95% bootstrap interval where "
            "there are at least five. The two gaits ignore the seed."
        )
        for body, found in results.items():
            header = body, "Distance", "Lead over STDP", "Lead over shuffled rewards"
            notebook.table(header, (_row(name, found) for name in found.distances))
        notebook.figure(
            "distances", draw_distances(results), "The final distance of each run, and their median."
        )
        notebook.heading("Evolution")
        notebook.figure(
            "searches",
            draw_searches(results),
            "The mean distance in each generation: the median run and its 95% interval. Much of the change "
            "between generations is that of the network.",
        )
        notebook.figure(
            "parameters",
            draw_parameters(results),
            "Every life of the searches for IFDM-STDP, against the others that had the same network. "
            "Triangles mark where the searches ended, and the dashed line the thesis's best.",
        )

    def search(self, task: Animat, name: MethodName, seed: int) -> dict[str, Any]:
        """Each generation's genomes and distances, and the parameters at the end."""
        controller = Rstdp(method=name).embodied(task.description)
        start = np.random.default_rng(seed).random(controller.space.size)
        space = GenomeSpace(len(start), 0.0, 1.0, start)
        optimizer = Cma(space, seed=seed, sigma=FIRST_STEP_SIZE, population=self.population)
        rollout, tried, distances = Rollout(task, controller), [], []
        for generation in range(self.generations):
            genomes = optimizer.ask()
            tried.append(controller.parameters(genomes))
            distances.append(rollout.play(genomes, run_seeds("training", seed, generation, 1)).returns[:, 0])
            optimizer.tell(distances[-1])
        return {
            "tried": tried,
            "distances": distances,
            "ended": controller.parameters(optimizer.candidates())[0],
        }

    def _measure(self, body: str, notebook: Notebook, each: Callable[..., dict[Any, Any]]) -> Results:
        task = BODIES[body](step_ms=self.step_ms, max_episode_steps=self.life_ms // self.step_ms)
        judge = task.replace(record_reward=True)

        def searched(key: tuple[MethodName, int]) -> Any:
            return notebook.measure(f"{body}, {key[0]}, seed {key[1]}", partial(self.search, task, *key))

        found = each(searched, [(name, run) for name in EVOLVED for run in range(self.runs)])
        searches = {
            name: {
                part: np.array([found[name, run][part] for run in range(self.runs)])
                for part in found[name, 0]
            }
            for name in EVOLVED
        }
        tests: dict[str, Callable[[], Any]] = {
            name: partial(self._test_learning, judge, searches[name]["ended"]) for name in EVOLVED
        }
        for name, swimmer in {
            "IFDM-STDP, the thesis's values": _network(judge, PUBLISHED[body]),
            "STDP": _network(judge, METHODS["STDP"]),
            "No plasticity": _network(judge, FROZEN),
            "Random spikes": random_spikes(judge),
        }.items():
            tests[name] = partial(self._test, judge, swimmer)
        tests["All together"] = partial(_test_gait, judge, all_together(judge))
        script = Agent(Scripted(), judge.description, np.zeros(0))
        tests["Scripted wave"] = partial(_test_gait, judge, agent_swimmer(script))
        tested = each(lambda name: notebook.measure(f"{body}, {name}, test", tests[name]), tests)
        distances, shuffled = (
            {name: np.mean(test[part], axis=1) for name, test in tested.items() if part in test}
            for part in ("distances", "shuffled")
        )
        return Results(searches, distances, shuffled, PUBLISHED[body])

    def _swim(self, task: Animat, by_run: list[Swimmer], rewards: Array | None = None) -> Lives:
        swimmers = [swimmer for swimmer in by_run for _ in range(self.lives)]
        return swim(task, swimmers, range(FIRST_TEST_SEED, FIRST_TEST_SEED + len(swimmers)), rewards)

    def _test(self, task: Animat, swimmer: Swimmer) -> dict[str, Array]:
        return {"distances": self._swim(task, [swimmer] * self.runs).distances.reshape(self.runs, -1)}

    def _test_learning(self, task: Animat, methods: Array) -> dict[str, Array]:
        swimmers = [_network(task, Method(*method)) for method in methods]
        lives = self._swim(task, swimmers)
        again = self._swim(task, swimmers, shuffle_in_time(lives.rewards, INTERVAL_MS // task.step_ms))
        return {
            name: each.distances.reshape(self.runs, -1)
            for name, each in (("distances", lives), ("shuffled", again))
        }


def shuffle_in_time(rewards: Array, interval: int) -> Array:
    """Each life's intervals of this many steps, in an order of its own."""
    return (
        np.random.default_rng(0)
        .permuted(rewards.reshape(len(rewards), -1, interval), axis=1)
        .reshape(rewards.shape)
    )


def _each(threads: ThreadPoolExecutor, work: Callable[[Any], Any], keys: Any) -> dict[Any, Any]:
    return dict(zip(keys, threads.map(work, keys), strict=True))


def _network(task: Animat, method: Method) -> Swimmer:
    """Every method is a case of IFDM-STDP."""
    return agent_swimmer(Agent(Rstdp(method="IFDM-STDP"), task.description, np.divide(method, HIGHEST)))


def _test_gait(task: Animat, swimmer: Swimmer) -> dict[str, Array]:
    return {"distances": swim(task, [swimmer], [FIRST_TEST_SEED]).distances[None]}


def _row(name: str, results: Results) -> tuple[str, ...]:
    own = results.distances[name]
    rivals = results.distances["STDP"] if name != "STDP" else None, results.shuffled.get(name)
    return (
        name,
        with_interval(own, 0),
        *("" if rival is None else with_interval(own - rival, 0) for rival in rivals),
    )
