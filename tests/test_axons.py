"""The model of axon guidance and its two tasks, against a plain float64 model and networkx."""

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
from plain_tissue import PlainTissue, heading_of
from support import env_id, random_agent

from evolarium.core import InputError, check_task
from evolarium.core.cells import ALIVE, BORN, DEAD
from evolarium.envs import TASKS
from evolarium.envs.axons import tissue as names
from evolarium.envs.axons.neurons import fire, place_soma
from evolarium.envs.axons.tissue import SOMA, positions, synapses
from evolarium.envs.grown_foraging.topology import NEURONS, measure, new_graph
from evolarium.evolution.episode import mean_tallies

EyePatterning, GrownForaging = TASKS["EyePatterning"], TASKS["GrownForaging"]
CROWDED_EYES = {"movement_ms": 50, "synapse_distance": 0.15, "stops_when_wired": False}


def started(name, seed=0, **constants):
    env = gym.make(env_id(name), **constants).unwrapped
    return env, env.reset(seed=seed)[0]


def lively_actions(env, generator, emission):
    """Random, but with uneven emissions that come in bursts, and cones that mostly move."""
    actions = generator.random(env.action_space.shape, np.float32)
    actions[:, :4] *= emission * generator.random(4) ** 2
    actions[:, names.MOVE] **= 0.3
    return actions


def places_of(tissue, is_single):
    """The places of the cones, oldest first."""
    if is_single:
        return np.arange(tissue.cones.shape[1])
    return tissue.active[0, : tissue.census["active"][0, 0]].copy()


@pytest.mark.parametrize(
    ("name", "constants", "emission", "steps"),
    [
        ("EyePatterning", CROWDED_EYES, 0.1, 80),
        ("EyePatterning", CROWDED_EYES | {"diffusion_ms": 15}, 1.0, 80),
        ("EyePatterning", CROWDED_EYES | {"grid_points": 8, "absorption_ms": 20, "start_level": 1}, 1.0, 80),
        (
            "EyePatterning",
            CROWDED_EYES | {"max_branches": 3, "max_inputs": 2, "duplication_ms": 10},
            0.3,
            160,
        ),
        ("GrownForaging", {"duplication_ms": 10}, 0.3, 20),
        (
            "GrownForaging",
            {"grid_points": 6, "diffusion_ms": 20, "movement_ms": 40, "max_inputs": 2},
            1.0,
            20,
        ),
    ],
)
def test_every_step_equals_the_plain_model_on_the_whole_grid(name, constants, emission, steps):
    env, observation = started(name, **constants)
    task, tissue, generator = env.task, env.state.tissue, np.random.default_rng(0)
    plain, glia, is_single = PlainTissue(task, tissue), tissue.somata.shape[1], task.max_branches == 1
    plain.fire(tissue.somata["stimuli"][0])
    peak = 0.0
    for _ in range(steps):
        actions, places = lively_actions(env, generator, emission), places_of(tissue, is_single)
        # Where the field is nearly flat, float32 cannot tell which way it slopes.
        slopes = np.linalg.norm(plain.field.gradients([cone.position for cone in plain.cones]), axis=-1)
        actions[glia + places[slopes.min(axis=1) < 1e-3], names.FACE_UP : names.MOVE] = 0.0
        observation = env.step(actions)[0]
        plain.grow(actions[glia + places].astype(float))
        plain.field.advance(actions[:glia, :4].astype(float))
        plain.fire(tissue.somata["stimuli"][0])
        peak = max(peak, plain.field.grid.max())

        places = places_of(tissue, is_single)
        cones, seen = tissue.cones[0, places], observation[glia + places]
        assert cones[["neuron", "target"]].tolist() == [(cone.neuron, cone.target) for cone in plain.cones]
        np.testing.assert_allclose(positions(cones), [cone.position for cone in plain.cones], atol=1e-8)
        acting = np.array([not cone.idle and not (is_single and cone.target >= 0) for cone in plain.cones])
        headings = np.array([cone.heading for cone in plain.cones])
        np.testing.assert_allclose(heading_of(cones)[acting], headings[acting], atol=5e-3)
        for cone, heading in zip(plain.cones, heading_of(cones), strict=True):
            cone.heading = heading  # so that rounding does not build up

        np.testing.assert_allclose(observation[:glia, :9], plain.seen_by_glia(), atol=1e-5)
        assert np.array_equal(np.flatnonzero(observation[glia:, -1] > DEAD), np.sort(places[acting]))
        cones, seen = cones[acting], seen[acting]
        np.testing.assert_allclose(seen[:, 13:17], plain.field.levels(positions(cones)), atol=1e-5)
        gradients = plain.field.gradients(positions(cones))
        slopes = np.linalg.norm(gradients, axis=-1)
        along = np.einsum("cma,ca->cm", gradients, heading_of(cones))
        np.testing.assert_allclose((2 * seen[:, 9:13] - 1) * slopes, along, atol=1e-4)
        assert np.array_equal(seen[:, 17], plain.spiked[cones["neuron"]])
        np.testing.assert_allclose(
            seen[:, -2] * task.max_branches, plain.cone_counts()[cones["neuron"]], 1e-6
        )
        assert is_single or np.array_equal(seen[:, 18], cones["target"] >= 0)
        assert not observation[:glia, 9:-1].any()
        assert not seen[:, :9].any()
    np.testing.assert_allclose(task.morphogens(env.state, 0), plain.field.grid, atol=1e-5)
    assert len(plain.synapses()) >= 5
    assert (peak == 1) == (emission == 1)


def test_a_resting_neuron_that_takes_one_spike_fires_after_7_and_21_ms():
    somata, world = np.zeros(1, SOMA), EyePatterning().constants().world
    place_soma(somata[0], names.OUTPUT, 0.0, 0.0, 0.0)
    somata["conductance"] = 1.0
    for _ in range(12):
        fire(world, somata, np.zeros(len(somata), np.uint32))
    assert [ms for ms in range(1, 61) if int(somata["spikes"][0]) >> (60 - ms) & 1] == [7, 21]


@pytest.mark.parametrize(
    ("stimulus", "left", "right"),
    [
        ("normal", [0, 0, 0.2, 0], [0.2, 0, 0, 0]),
        ("left_disrupted", [0.05] * 4, [0.2, 0, 0, 0]),
        ("right_disrupted", [0, 0, 0.2, 0], [0.05] * 4),
        ("both_disrupted", [0.05] * 4, [0.05] * 4),
        ("silent", [0] * 4, [0] * 4),
    ],
)
def test_spike_rates_in_each_quarter_of_the_period(stimulus, left, right):
    env, _ = started("EyePatterning", stimulus=stimulus)
    rest, counts = np.zeros(env.action_space.shape), []
    for _ in range(400):
        counts.append(np.bitwise_count(env.state.tissue.somata["spikes"][0, :40] & np.uint64(31)))
        env.step(rest)
    rates = np.reshape(counts, (10, 4, 10, 2, 20)).mean(axis=(0, 2, 4)).T / 5
    np.testing.assert_allclose(rates, [left, right], rtol=0.15)


def test_the_eyes_layout():
    somata = started("EyePatterning")[0].state.tissue.somata[0]
    places = positions(somata)
    assert somata["kind"].tolist() == [names.INPUT] * 40 + [names.OUTPUT] * 60 + [names.NO_SOMA] * 30
    offsets = places[:40] - np.repeat([(0.1, 0.5, 0.1), (0.9, 0.5, 0.1)], 20, axis=0)
    assert np.sqrt(np.mean(offsets**2)) == pytest.approx(0.03, rel=0.2)
    for vertices in ((places[40:100] - (0, 0, 0.6)) / (1, 1, 0.4) * 3, places[100:] * 3):
        np.testing.assert_allclose(vertices, vertices.round(), atol=1e-12)
        assert len(np.unique(vertices.round(), axis=0)) == len(vertices)


@pytest.mark.parametrize("wrong_reward", [0.1, -1.0])
def test_the_return_counts_the_synapses_and_the_episode_ends_when_all_are_bound(wrong_reward):
    env, _ = started("EyePatterning", synapse_distance=0.5, movement_ms=20, wrong_reward=wrong_reward)
    generator, total = np.random.default_rng(0), 0.0
    for _ in range(600):
        _, reward, terminated, _, info = env.step(lively_actions(env, generator, 0.1))
        total += reward
        if terminated:
            break
    sides = env.state.tissue.somata["x"][0][synapses(env.state.tissue, 0)] > 0.5
    crossed = int((sides[:, 0] != sides[:, 1]).sum())
    assert terminated
    assert 0 < crossed < len(sides) == 40
    assert info == {"crossed": crossed, "wrong": 40 - crossed}
    assert total == pytest.approx(crossed + wrong_reward * (40 - crossed))


def test_the_script_crosses_nearly_every_axon_but_only_with_the_eyes_activity():
    task = EyePatterning()
    script = random_agent(task, "scripted")
    normal, silent = (
        mean_tallies(script, each, range(5)) for each in (task, task.replace(stimulus="silent"))
    )
    assert normal["crossed"] > 34
    assert normal["wrong"] < 2
    assert silent["crossed"] < normal["crossed"] - 5


def test_a_new_branch_idles_and_is_then_born():
    env, observation = started("EyePatterning", max_branches=2, duplication_ms=15)
    assert observation[:, -1].tolist() == [BORN] * 170 + [DEAD] * 40
    actions = np.zeros(env.action_space.shape)
    actions[130, names.BRANCH] = 1.0
    assert [env.step(actions)[0][170, -1] for _ in range(5)] == [DEAD, DEAD, DEAD, BORN, ALIVE]
    actions[170, names.PRUNE] = 1.0
    assert not env.step(actions)[0][170].any()


def test_the_sensors_stimulate_columns_and_the_top_layer_drives_the_wheels():
    env, _ = started("GrownForaging", seed=1, food=200, movement_ms=40, duplication_ms=0)
    state, generator, total = env.state, np.random.default_rng(0), 0.0
    for _ in range(60):
        actions = lively_actions(env, generator, 0.0)
        actions[NEURONS - 64 : NEURONS, 0], actions[:, names.SELECT] = 0.2, 1.0
        actions[:, [names.FACE_DOWN, names.PRUNE]] = 0.0
        _, reward, _, _, info = env.step(actions)
        total += reward
        somata = state.tissue.somata[0].reshape(8, 8, 8)
        rows = np.arange(8)[:, None] <= np.ceil(7 * state.arena.sensors[:, 0].astype(float))
        assert np.array_equal(somata["stimuli"][0], 31 * rows)
        spiked = somata["spikes"][7] % 32 > 0
        assert state.wheels[:, 0].tolist() == [spiked[:, :4].mean(), spiked[:, 4:].mean()]
    assert info["distance"] > 1
    assert total == state.arena.eaten[0] > 0


def test_blind_and_mirrored_sensors():
    seeing, blind, mirrored = (
        started("GrownForaging", food=200, **fault)[0].state.tissue.somata["stimuli"].reshape(64, 8)
        for fault in ({}, {"blind": True}, {"mirrored": True})
    )
    assert np.flatnonzero(blind).tolist() == list(range(8))
    assert np.array_equal(mirrored, seeing[:, ::-1])
    assert not np.array_equal(mirrored, seeing)


def graph_measures(pairs):
    directed = nx.DiGraph(pairs)
    directed.add_nodes_from(range(NEURONS))
    graph, lattice = directed.to_undirected(), np.arange(NEURONS).reshape(8, 8, 8)
    mirrors = lattice[:, :, ::-1].ravel(), lattice[:, ::-1].ravel()
    images = [graph.has_edge(mirror[a], mirror[b]) for a, b in graph.edges for mirror in mirrors]
    reached = nx.multi_source_dijkstra_path_length(directed, range(64))
    factor = 1 if max(reached) >= NEURONS - 64 else 0.1
    return factor * np.mean(images or [0]), factor * nx.average_clustering(graph)


@pytest.mark.parametrize(("tries", "rises"), [(0, 0), (2, 0), (1, 1), (5, 1)])
def test_symmetry_and_clustering_equal_those_of_networkx(tries, rises):
    somata, pairs = started("GrownForaging")[0].state.tissue.somata[0], set()
    generator = np.random.default_rng(tries)
    for target in np.repeat(range(64, NEURONS), tries).tolist():
        shift = -generator.integers(rises + 1), *generator.integers(-1, 2, 2)
        source = np.ravel_multi_index(np.add(np.unravel_index(target, (8, 8, 8)), shift), (8, 8, 8), "clip")
        if source != target and (source, target) not in pairs:
            pairs.add((int(source), target))
            somata["sources"][target, somata["inputs"][target]] = source
            somata["inputs"][target] += 1
    assert measure(somata, new_graph()) == pytest.approx(graph_measures(list(pairs)))


@pytest.mark.parametrize("fitness", ["symmetry", "clustering"])
def test_a_topology_fitness_returns_the_final_measure(fitness):
    env, _ = started("GrownForaging", fitness=fitness, movement_ms=40, duplication_ms=0)
    generator = np.random.default_rng(0)
    total = sum(env.step(lively_actions(env, generator, 0.1))[1] for _ in range(20))
    expected = graph_measures(synapses(env.state.tissue, 0).tolist())[fitness == "clustering"]
    assert total == pytest.approx(expected)
    assert total > 0


@pytest.mark.parametrize(
    "task",
    [
        EyePatterning(eye_neurons=1, brain_neurons=1, free_glia=0, grid_points=3, absorption_ms=5),
        EyePatterning(eye_neurons=64, brain_neurons=64, free_glia=64, max_branches=16, max_inputs=8),
        GrownForaging(max_branches=16, max_inputs=8, grid_points=32, movement_ms=20, duplication_ms=0),
    ],
)
def test_the_limits_themselves_work(task):
    env, observation = started(type(task).__name__, **dict(task))
    generator = np.random.default_rng(0)
    for _ in range(20):
        actions = lively_actions(env, generator, 1.0)
        actions[:, names.PRUNE :] = 0.0
        observation = env.step(actions)[0]
    assert observation in env.observation_space
    somata = env.state.tissue.somata
    assert somata["cones"].max() <= task.max_branches
    assert somata["inputs"].sum() == len(synapses(env.state.tissue, 0))


@pytest.mark.parametrize(
    "constants",
    [
        {"grid_points": 33},
        {"grid_points": 2},
        {"max_branches": 17},
        {"max_branches": 0},
        {"max_inputs": 9},
        {"eye_neurons": 10**9},
        {"brain_neurons": 65},
        {"free_glia": 65},
        {"stimulus": "dark"},
    ],
)
def test_sizes_past_their_limits_are_refused(constants):
    with pytest.raises(InputError, match=next(iter(constants))):
        EyePatterning(**constants)


def test_branching_eyes_keep_the_kernel_contract():
    check_task(EyePatterning(max_branches=2, duplication_ms=0, **CROWDED_EYES), steps=100)
