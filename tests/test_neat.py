"""NEAT's network against a plain interpreter, its operators against the paper, and its exported source."""

import json
import math

import gymnasium as gym
import numpy as np
import pytest
from support import env_id

from evolarium.agents import Agent
from evolarium.agents.neat import Neat
from evolarium.agents.neat.graph import as_links
from evolarium.agents.neat.variation import Costs, cross, genome_distance
from evolarium.core import Description, InputError, Rollout, Space
from evolarium.core.streams import STREAM
from evolarium.envs import make_task
from evolarium.evolution import evolve
from evolarium.evolution.explanation import explain
from evolarium.evolution.optimizers import OPTIMIZERS
from evolarium.evolution.optimizers.species import exact_quotas

WILD = {"add_node": 0.3, "add_link": 0.7, "delete_node": 0.05, "delete_link": 0.1, "toggle": 0.5}
PLAIN = Description(
    observation=Space.box(x=(-1, 1), y=(-1, 1)), action=Space.box(a=(-1e3, 1e3), b=(-1e3, 1e3))
)
both_kinds = pytest.mark.parametrize("recurrent", [False, True])


def grown(family, description, generations=40, **settings):
    """An optimiser after generations of heavy mutation and no selection."""
    optimizer = OPTIMIZERS["neat"](family.genomes(description), population=24, **WILD | settings)
    for generation in range(generations):
        optimizer.tell(np.random.default_rng(generation).random(len(optimizer.ask())))
    return optimizer


def links_of(genome):
    links = as_links(np.array(genome))
    return links[links["innovation"] > 0]


def outputs_by_recursion(links, inputs, activation):
    def total(node):
        return sum(w * value(source) for w, source, target, on, _ in links.tolist() if on and target == node)

    def value(node):
        return [*inputs, 1.0][int(node)] if node < 3 else activation(total(node))

    return [total(3), total(4)]


@pytest.mark.parametrize(
    ("name", "activation", "slope"),
    [("tanh", math.tanh, 1), ("sigmoid", lambda x: 1 / (1 + math.exp(-4.9 * x)), 4.9)],
)
def test_a_feed_forward_network_is_its_graph(name, activation, slope):
    family = Neat(activation=name, slope=slope, squash="clip")
    genomes, scale = grown(family, PLAIN).ask(), slope / 2 if name == "sigmoid" else 1
    assert max(len(links_of(genome)) for genome in genomes) > 20
    for genome, inputs in zip(genomes, np.random.default_rng(0).uniform(-1, 1, (24, 2)), strict=True):
        expected = scale * np.array(outputs_by_recursion(links_of(genome), inputs, activation))
        np.testing.assert_allclose(Agent(family, PLAIN, genome).policy()(inputs, 0.0), expected, atol=1e-4)


def test_a_loop_carries_the_step_before_and_ends_at_reset():
    family = Neat(recurrent=True, squash="clip")
    links = [[0.5, 0, 9, True, 1], [-0.8, 9, 9, True, 2], [2.0, 9, 3, True, 3], [0.3, 3, 9, True, 4]]
    policy = Agent(family, PLAIN, family.genomes(PLAIN).from_json({"links": links})).policy()
    for _ in range(2):
        policy.reset()
        hidden = output = 0.0
        for x in (1.0, 0.0, -0.5, 0.25):
            hidden = math.tanh(0.5 * x - 0.8 * hidden + 0.3 * math.tanh(output))
            output = 2 * hidden
            np.testing.assert_allclose(policy([x, 1.0], 0.0), [output, 0], atol=1e-6)


@both_kinds
def test_networks_of_different_sizes_share_lanes_without_effect(recurrent):
    task, family = make_task("SinglePole"), Neat(recurrent=recurrent, activation="sigmoid")
    genomes = np.concatenate([grown(family, task.description, age).ask() for age in (40, 1, 20)])
    rollout = Rollout(task.replace(damping=True), family.controller(task.description))
    alone = [rollout.play(genome[None], [5, 6]).returns[0] for genome in genomes]
    np.testing.assert_array_equal(rollout.play(genomes, [5, 6]).returns, alone)


@both_kinds
def test_mutation_keeps_genomes_whole_and_within_their_limits(recurrent):
    family = Neat(recurrent=recurrent, max_hidden=4, max_new_links=14)
    space, meanings, sizes = family.genomes(PLAIN), {}, set()
    optimizer = grown(family, PLAIN, 0)
    for _ in range(60):
        for genome in optimizer.ask():
            stored = json.loads(json.dumps(space.to_json(genome)))
            np.testing.assert_array_equal(space.from_json(stored), genome)
            for _, source, target, _, innovation in stored["links"]:
                assert meanings.setdefault(innovation, (source, target)) == (source, target)
            sizes.add(len(stored["links"]))
        optimizer.tell([len(links_of(genome)) for genome in optimizer.ask()])
    assert max(sizes) == 6 + 14


def test_children_that_split_the_same_link_get_the_same_numbers():
    settings = dict.fromkeys(WILD, 0.0) | {"add_node": 1.0}
    children = [links_of(genome) for genome in grown(Neat(), PLAIN, 1, **settings).ask()]
    splits = {}
    for links in (links for links in children if len(links) > 6):
        (old,), (into, out) = links[links["enabled"] == 0], links[6:]
        assert (into["source"], into["weight"], into["target"]) == (old["source"], 1, out["source"])
        assert (out["target"], out["weight"]) == (old["target"], old["weight"])
        splits.setdefault(old["innovation"], set()).add((into["innovation"], out["innovation"]))
    assert [len(numbers) for numbers in splits.values()] == [1] * 4
    assert len(set.union(*splits.values())) == 4


def parent(innovations, weight, disabled=()):
    return as_links(
        np.array([[weight, 0, 0, number not in disabled, number] for number in innovations], float)
    )


def test_distance_and_crossover_on_the_papers_two_parents():
    """Figure 4 of Stanley and Miikkulainen (2002): genes 6, 7 and 8 are disjoint, and 9 and 10 are excess."""
    first, second = parent([1, 2, 3, 4, 5, 8], 1.0, [2]), parent([1, 2, 3, 4, 5, 6, 7, 9, 10], -0.5, [2, 5])
    for pair in ((first, second), (second, first)):
        assert genome_distance(Costs(100.0, 10.0, 0.4), *pair, math.inf) == pytest.approx(230 + 0.4 * 1.5)
    stream, children = np.zeros(1, STREAM), np.tile(first, (2000, 1))
    for child in children:
        cross(child, second, 0.75, stream[0])
    assert (children["innovation"] == first["innovation"]).all()
    np.testing.assert_allclose((children["weight"] == 1).mean(0), [0.5] * 5 + [1], atol=0.04)
    np.testing.assert_allclose(children["enabled"].mean(0), [1, 0.25, 1, 1, 0.25, 1], atol=0.04)


@pytest.mark.parametrize(
    ("advantage", "quotas"),
    [([3, 1, 0], [8, 2, 0]), ([0, 0], [5, 5]), ([1e-9, 3e-9], [3, 7]), ([0, 1], [1, 9])],
)
def test_quotas_follow_the_advantage_whatever_its_scale(advantage, quotas):
    assert exact_quotas(np.array(advantage, float), 10).tolist() == quotas


def test_the_radius_adapts_to_the_wanted_number_of_species_and_the_best_is_kept():
    optimizer, counts, tops = OPTIMIZERS["neat"](Neat().genomes(PLAIN), species=6, stagnation=10**6), [], []
    for _ in range(150):
        fitness = -np.square(optimizer.ask()[:, :6, 0] - 3).sum(axis=1)
        optimizer.tell(fitness)
        counts.append(optimizer.statistics()["species"])
        tops.append(fitness.max())
    assert 4 <= np.mean(counts[50:]) <= 8
    assert (np.diff(tops) >= 0).all()


def test_it_grows_the_hidden_node_that_xor_needs():
    """The paper's first test, which took it 4,755 evaluations on average."""
    family, cases = Neat(activation="sigmoid", slope=4.9), [(0, 0), (0, 1), (1, 0), (1, 1)]
    description = Description(observation=PLAIN.observation, action=Space.box(xor=(-1, 1)))
    network, truth = family.network(2, 1), np.array([x != y for x, y in cases])

    def answers(genome):
        weights, order = np.zeros((40, 40)), [*range(4, 40), 3]
        wires = network.wires(genome)
        weights[wires["target"], wires["source"]] = wires["weight"]
        values = np.pad(np.column_stack([cases, np.ones(4)]), ((0, 0), (0, 37)))
        for slot in (slot for slot in order if slot == 3 or slot in wires["source"]):
            values[:, slot] = (1 + np.tanh(values @ weights[slot])) / 2
        return values[:, 3]

    optimizer = OPTIMIZERS["neat"](
        family.genomes(description), add_link=0.05, weight_step=1.0, weight_range=2.0
    )
    for _ in range(100):
        errors = np.abs([answers(genome) - truth for genome in optimizer.ask()])
        if (solved := (errors < 0.5).all(axis=1)).any():
            policy = Agent(family, description, optimizer.ask()[solved.argmax()]).policy()
            assert [policy(case, 0.0)[0] > 0 for case in cases] == truth.tolist()
            return
        optimizer.tell(np.square(4 - errors.sum(axis=1)))
    pytest.fail("no network computes XOR")


@both_kinds
@pytest.mark.parametrize(
    ("name", "activation"), [("DoublePoleNoVelocity", "sigmoid"), ("FlappyBird", "tanh")]
)
def test_exported_source_gives_the_agents_very_actions(name, activation, recurrent):
    task, family = make_task(name), Neat(recurrent=recurrent, activation=activation, slope=1.7)
    observations = np.random.default_rng(0).uniform(0, 1, (25, task.description.observation.size))
    for genome in grown(family, task.description).ask()[::6]:
        module = {}
        exec(family.source(task.description, genome), module)
        ours, exported = Agent(family, task.description, genome).policy(), module["Policy"]()
        for observation in observations:
            np.testing.assert_array_equal(exported(observation), ours(observation, 0.0))


def test_the_summary_and_the_picture_show_the_links_in_use(tmp_path):
    family, description = Neat(recurrent=True), gym.make(env_id("SinglePole")).unwrapped.task.description
    links = [
        [2, 2, 9, True, 1],
        [-0.5, 9, 9, True, 2],
        [3, 9, 5, True, 3],
        [7, 0, 5, False, 4],
        [1, 1, 8, True, 5],
    ]
    genome = family.genomes(description).from_json({"links": links})
    assert family.summary(description, genome).splitlines()[:3] == [
        "hidden nodes: 1; links in use: 3",
        "h0 = f(+2 angle -0.5 last(h0))",
        "output 'push' = +3 h0",
    ]
    explain(Agent(family, description, genome), tmp_path / "neat.svg", steps=5)
    assert "3 links: blue is positive" in (tmp_path / "neat.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ([[1, 0, 3, True, 2], [1, 1, 3, True, 2]], "must rise"),
        ([[1, 3, 0, True, 1]], "lead to an input"),
        ([[1, 0, 3, True, 1], [1, 0, 3, False, 2]], "same nodes"),
        ([[1, 7, 7, True, 1], [1, 7, 3, True, 2]], "no loops"),
        ([[1, 10 + node, 3, True, 1 + node] for node in range(3)], "2 hidden nodes at most"),
        ([[1, 10 + node, 3, False, 1 + node] for node in range(11)], "10 links at most"),
        ([[1, -1, 3, True, 1]], "links.0.1"),
        ([[math.nan, 0, 3, True, 1]], "finite"),
    ],
)
def test_a_damaged_genome_is_refused_with_its_cause(links, message):
    with pytest.raises(InputError, match=message):
        Neat(max_hidden=2, max_new_links=4).genomes(PLAIN).from_json({"links": links})


@both_kinds
def test_a_damaged_state_is_refused_or_breeds_genomes_that_are_checked(recurrent):
    task, family = make_task("SinglePole"), Neat(recurrent=recurrent, max_hidden=6, max_new_links=20)
    rollout, generator = Rollout(task, family.controller(task.description)), np.random.default_rng(0)
    optimizer, outcomes = grown(family, task.description, 20), set()
    healthy = optimizer.state()
    for name in [*optimizer.state_names, *["population"] * 40]:
        state = {key: value.copy() for key, value in healthy.items()}
        numbers = [-1, 0, 3, 5, 10**9] + [0.5, math.nan, math.inf] * (state[name].dtype.kind == "f")
        state[name].flat[generator.integers(state[name].size, size=12)] = generator.choice(numbers)
        try:
            optimizer.restore(state)
            for _ in range(3):
                optimizer.tell(rollout.play(optimizer.ask(), [0]).returns[:, 0])
            outcomes.add("went on")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"went on", "refused"}


def test_neat_balances_two_poles_from_unseen_starts():
    assert evolve("DoublePole", "neat", steps=3_000_000, workers=1).score > 900
