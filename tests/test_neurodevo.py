"""Neurodevo: the engine against plain Python, the written sets, the genome, the problem and the study."""

import re

import numpy as np
import pytest
from plain_brain import EXACT, PlainBrain, plain_functions
from support import random_genomes

from evolarium.agents import Agent, load
from evolarium.agents.encoding.operators import Brood
from evolarium.agents.neurodevo import FUNCTION_SETS, FunctionSet, Neurodevo, Plan, is_exhausted, snapshot
from evolarium.agents.neurodevo.anatomy import NAMES, SIGNATURES
from evolarium.agents.neurodevo.landmarks import is_input
from evolarium.core import Description, InputError, Space, helper
from evolarium.core.seeds import TRAINING, VALIDATION
from evolarium.envs import TASKS
from evolarium.evolution import evaluate, evolve
from evolarium.evolution.explanation import explain
from evolarium.evolution.problems.learned_classification import LearnedClassification, School
from evolarium.studies import run_study

PLAIN = {"squash": "clip", "output_gain": 1.0}
EMPTY = np.zeros((0, 5))
IRIS, PERMUTED = LearnedClassification(), LearnedClassification(permute_labels=True)


def describe(inputs=2, outputs=2):
    observation, action = ({f"v{i}": (-1, 1) for i in range(size)} for size in (inputs, outputs))
    return Description(observation=Space.box(**observation), action=Space.box(**action))


def written(name, **settings):
    return Neurodevo(evolved=(), function_set=name, **settings)


def born(family, genome=EMPTY, description=None, seed=0):
    policy = Agent(family, description or describe(), genome).policy()
    policy.reset(seed)
    return policy


@pytest.mark.parametrize("genomes", [25, pytest.param(100, marks=pytest.mark.slow)])
def test_the_engine_equals_plain_python(genomes):
    limits = {"max_hidden": 6, "max_connections": 43, "operations": 10**6}
    family, seen = Neurodevo(start="random", functions=EXACT, nodes=6, **limits, **PLAIN), set()
    generator, space = np.random.default_rng(0), family.genomes(describe())
    for genome in random_genomes(family, describe(), genomes):
        genome[0] *= (0.2, 0.2, 0.5, 1, 0.3)
        unborn = genome.copy()
        unborn[0, 2] = 0
        cells = snapshot(born(family, unborn).memory).cell_parameters
        plain = PlainBrain(plain_functions(family, genome), space.plan_of(genome), cells, 2, 2, 11, 43)
        policy, size = born(family, genome), np.array([len(cells), 0])
        for *observation, reward in generator.uniform(-1.2, 1.2, (7, 3)).astype(np.float32).tolist():
            assert policy(observation, reward).tolist() == plain(observation, reward)
            ours, parts = snapshot(policy.memory), plain.cells + plain.connections
            assert ours.sources.tolist() == [parts.index(link.source) for link in plain.connections]
            assert ours.targets.tolist() == [parts.index(link.target) for link in plain.connections]
            values = [*np.hstack(ours[:2]).tolist(), *np.hstack(ours[-2:]).tolist()]
            assert values == [[*part.parameters, *part.state] for part in parts]
            before, size = size, np.array([len(plain.cells), len(plain.connections)])
            events = *(size > before), *(size < before), *(size == (11, 43)), (ours.targets >= size[0]).any()
            seen.update(np.flatnonzero(events).tolist())
    assert seen == set(range(7))


def test_the_functions_have_the_sizes_of_table_7_2():
    sizes = [(len(signature.inputs), len(signature.outputs)) for signature in SIGNATURES]
    assert sizes == [(5, 1), (5, 5), (5, 1), (11, 6), (10, 5), (10, 1), (10, 2), (14, 1), (6, 3), (14, 2)]


@pytest.mark.parametrize(
    ("gene", "expected"),
    [(0.0, (5, 5, 0, False, 0, 2)), (0.33, (15, 15, 2, False, 6, 3)), (1.0, (50, 50, 5, True, 20, 5))],
)
def test_the_plan_follows_its_genes(gene, expected):
    space = Neurodevo().genomes(describe())
    assert (
        tuple(dict(space.plan_of(space.from_vectors(np.full((1, space.size), gene))[0])).values()) == expected
    )


def test_cells_are_born_on_a_grid_or_by_their_seed():
    family = Neurodevo()
    genome = random_genomes(family, describe(), 1)[0]

    def cells(grid, seed):
        genome[0] = 0, 0, 0, grid, 0.1
        return snapshot(born(family, genome, describe(3, 1), seed).memory).cell_parameters

    inputs = [[2, 2, 0, 0, 6], [2, 4, 0, 0, 6], [4, 2, 0, 0, 6]]
    others = [[3, 3, 6, 6, 6], [3, 3, 3, 3, 6], [2, 2, 3, 0, 0], [2, 4, 3, 0, 0]]
    np.testing.assert_allclose(6 * cells(1, 0), inputs + others, atol=1e-6)
    assert np.array_equal(cells(0, 1), cells(0, 1))
    assert (cells(0, 1)[:, :3] != cells(0, 2)[:, :3]).all()
    assert np.array_equal(cells(0, 1)[:5, 3:], cells(1, 0)[:5, 3:])


class Greedy(FunctionSet):
    """It grows without end, and its results are out of range."""

    plan = Plan(develop_every=1, rounds=0, steps=1)

    @staticmethod
    def cell_division(parameters):
        return True

    @staticmethod
    def new_cell_parameters(parent, parameters):
        parameters[0], parameters[1], parameters[2] = 7, np.nan, -np.inf

    @staticmethod
    def cell_state_update(parameters, state, received):
        return state[round(10 * received)] + 5 if is_input(parameters) else 5.0

    connect = helper(lambda source, target: True)


class Meddling(FunctionSet):
    @staticmethod
    def cell_parameter_update(parameters, state):
        state[0] = 1.0


FUNCTION_SETS.add("greedy", Greedy)
FUNCTION_SETS.add("meddling", Meddling)


def test_growth_stops_at_the_limits_and_results_are_clipped():
    policy = born(written("greedy", max_hidden=9, max_connections=501, operations=10**5, **PLAIN))
    assert [policy([0, 0]).tolist() for _ in range(5)] == [[1, 1]] * 5
    brain = snapshot(policy.memory)
    assert (len(brain.cell_outputs), len(set(zip(brain.sources, brain.targets, strict=True)))) == (14, 501)
    assert brain.cell_parameters[5:].tolist() == [[1, 0, -1, 0, 0]] * 9


def test_a_brain_that_overspends_stops_until_it_is_born_again():
    family = written(
        "greedy", max_hidden=4096, max_connections=10**5, operations=100, exhaustion_fails=False, **PLAIN
    )
    policy = born(family)
    outputs = [policy([0, 0])[0] for _ in range(50)]
    assert is_exhausted(policy.memory)
    assert outputs == sorted(outputs, reverse=True)
    assert (outputs[0], outputs[-1]) == (1, 0)
    policy.reset(0)
    assert [policy([0, 0])[0] for _ in range(50)] == outputs
    assert -1 <= IRIS.scorer(family.replace(input_gain=0))(EMPTY, TRAINING.start) < -0.5


def test_mistakes_in_written_functions_are_reported():
    with pytest.raises(IndexError):
        born(written("greedy"))([0.5, 0])
    with pytest.raises(InputError, match="Meddling does not compile"):
        born(written("meddling"))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Neurodevo(evolved=["conect"]), "did you mean 'connect'"),
        (lambda: type("Typo", (FunctionSet,), {"conect": len}), "did you mean 'connect'"),
        (lambda: Neurodevo(function_set="os:system"), "unknown function set"),
        (lambda: Neurodevo(functions=["sine"]).genomes(describe()), "wired start"),
        (lambda: Neurodevo(nodes=2).genomes(describe()), "wired start"),
        (lambda: Neurodevo().controller(describe(5000)), "at most 4,095"),
        (lambda: Neurodevo(max_connections=10**6).controller(describe()).allocate(64), "max_connections"),
        (lambda: evolve("CartPole", "neurodevo", settings={"evolved": []}), "nothing to optimise"),
    ],
)
def test_wrong_settings_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_the_hebbian_set_learns_any_labelling_from_rewards():
    school = School(PERMUTED, written("hebbian"))
    assert np.mean([school.teach(EMPTY, seed).accuracies[-1] for seed in range(4)]) > 0.8
    assert np.mean(
        [school.teach(EMPTY, seed, rewarded=False).accuracies[-1] for seed in range(2)]
    ) == pytest.approx(1 / 3)
    brain = school.brain()
    assert (len(brain.cell_outputs), np.count_nonzero(brain.targets < 28)) == (28, 4 * 20 + 20 * 3)


def test_the_spiking_set_has_the_neuron_of_equation_7_2():
    policy, potential = born(written("spiking")), 0.0
    for _ in range(5):
        policy([0.2, 0])
        for _ in range(10):
            potential = 0.0 if 0.9 * potential + 0.2 >= 0.9 else 0.9 * potential + 0.2
        assert snapshot(policy.memory).cell_states[0, 0] == pytest.approx(potential, abs=1e-6)


@pytest.mark.parametrize(("before", "after", "sign"), [(2, 4, 1), (2, 8, 1), (5, 2, -1), (8, 2, -1)])
def test_stdp_follows_the_order_of_the_spikes(before, after, sign):
    update, synapse, feedback = FUNCTION_SETS["spiking"].connection_state_update, np.zeros(2), np.zeros(2)
    received = 0.0
    for step in range(10):
        update([0.5, 0.5], synapse, float(step == before), received)
        received = update([0.0, 0.0], feedback, float(step == after), 0.0)
    assert np.sign(synapse[1]) == sign


def test_the_spiking_set_grows_and_prunes():
    policy, sizes = born(written("spiking"), description=describe(4, 3), seed=3), []
    for level in np.repeat([0.9, 0.0], 150):
        policy([level] * 4)
        brain = snapshot(policy.memory)
        sizes.append((len(brain.cell_outputs), len(brain.sources)))
    assert (np.array(sizes[149]) > sizes[0]).all()
    assert sizes[-1] == (8, 0)


def test_a_wired_genome_is_a_linear_layer():
    family = Neurodevo(**PLAIN)
    for genome in random_genomes(family, describe(), 5):
        genome[0] = 0, 0, 0.4, 1, 0
        policy = born(family, genome)
        outputs, brain = [policy([0.25, -0.5]).tolist() for _ in range(9)], snapshot(policy.memory)
        assert (brain.sources.tolist(), brain.targets.tolist()) == ([0, 0, 1, 1, 4, 4], [2, 3] * 3)
        weights = brain.connection_parameters[:4, 0].reshape(2, 2)
        np.testing.assert_allclose(outputs, [[0.25, -0.5] @ weights] * 9, atol=1e-6)


def test_a_program_with_a_nan_gene_gives_no_action():
    family = Neurodevo()
    for chromosome in family.genomes(describe()).chromosomes:
        genome = random_genomes(family, describe(), 1)[0]
        genome[chromosome.rows.start, 0] = np.nan
        with pytest.raises(FloatingPointError):
            born(family, genome)([0, 0])


def test_children_take_whole_parts_and_one_part_is_mutated():
    space = Neurodevo(part_rate=0, gene_rate=0.5).genomes(describe())
    parents = random_genomes(Neurodevo(start="random"), describe(), 2)
    parts, mates = [slice(0, 2), *(each.rows for each in space.chromosomes)], np.repeat([1, -1], 100)
    brood = Brood(parents[[0] * 200], np.zeros(200), mates, parents)
    space.vary(brood, 0)
    space.check(brood.children)
    same = np.array([(brood.children[:, None, rows] == parents[:, rows]).all(axis=(2, 3)) for rows in parts])
    assert (same.sum(axis=(0, 2)) == 10).all()
    assert (~same.any(axis=2)).any(axis=1).all()
    assert same[:, :100, 1].mean() == pytest.approx(5 / 11, abs=0.05)
    assert not same[:, 100:, 1].any()


def test_genomes_share_a_key_only_if_they_act_alike():
    space = Neurodevo(part_rate=0, gene_rate=0.02).genomes(describe())
    parent = random_genomes(Neurodevo(start="random"), describe(), 1)
    brood = Brood(parent[[0] * 60], np.zeros(60), np.full(60, -1), parent)
    space.vary(brood, 0)
    texts = [Neurodevo().summary(describe(), genome) for genome in brood.children]
    keys = space.program_keys(brood.children)
    assert 1 < len(set(keys)) == len(set(zip(keys, texts, strict=True))) < 60


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda genome: genome.pop("connect"), "must hold plan"),
        (lambda genome: genome.update(plan=[0.5]), "6 genes"),
        (lambda genome: genome.update(plan=[1e9] * 6), "from 0 to 1"),
        (lambda genome: genome["connect"]["outputs"].append(0.5), "connect: expected"),
    ],
)
def test_a_damaged_genome_is_refused(damage, message):
    agent = Agent(Neurodevo(), describe(), random_genomes(Neurodevo(), describe(), 1)[0])
    stored = agent.to_json()
    assert np.array_equal(Agent.from_json(stored).genome, agent.genome)
    damage(stored["genome"])
    with pytest.raises(InputError, match=message):
        Agent.from_json(stored)


def test_a_life_is_scored_on_the_rows_of_its_seeds_range():
    from sklearn.datasets import load_iris

    family, (features, classes) = Neurodevo(), load_iris(return_X_y=True)
    parts = np.split(np.random.default_rng(0).permutation(150), [90])
    parts[1:] = np.split(parts[1][np.random.default_rng(0).permutation(60)], 2)
    scores, school = set(), School(IRIS.replace(epochs=1), family)
    for genome in random_genomes(family, IRIS.description, 12):
        genome[0] = 0, 0, 0.4, 1, 0
        policy = born(family, genome, IRIS.description)
        right = np.array([policy(row) for row in features]) == classes
        for rows, seed in zip(parts, (TRAINING.start, VALIDATION.start, 0), strict=True):
            assert school.teach(genome, seed, rewarded=False).accuracies[-1] == right[rows].mean()
        scores.add(right.mean())
    assert len(scores) > 2


def test_a_users_file_is_learned_despite_a_constant_column(tmp_path):
    rows = [f"{x},3,{'high' if x > 20 else 'low'}" for x in range(40)]
    (tmp_path / "rows.csv").write_text("\n".join(["x,same,kind", *rows]))
    problem = LearnedClassification(data=str(tmp_path / "rows.csv"), held_out=0, permute_labels=True)
    assert evaluate(Agent(written("hebbian"), problem.description, EMPTY), episodes=3).mean() > 0.85


@pytest.mark.parametrize(
    ("rows", "message"),
    [("1,a\nnan,b", "expected a finite number"), ("1,a\n2,a", "classes"), ("1,a\n2,b", "few")],
)
def test_bad_data_is_refused(rows, message, tmp_path):
    (tmp_path / "rows.csv").write_text(f"x,kind\n{rows}")
    with pytest.raises(InputError, match=message):
        evolve(LearnedClassification(data=str(tmp_path / "rows.csv")), "neurodevo", evaluations=1)


def test_it_learns_cart_pole_and_explains_itself(tmp_path):
    settings = {"nodes": 6, "optimizer.population": 30, "test_episodes": 10}
    run = evolve("CartPole", "neurodevo", steps=20_000, settings=settings, out=tmp_path / "run")
    assert run.score > 400
    agent = load(tmp_path / "run")
    assert re.findall(r"^(\w+):", agent.family.summary(agent.description, agent.genome), re.M) == [
        "plan",
        *NAMES,
    ]
    explain(agent, tmp_path / "brain.png", steps=20)
    assert (tmp_path / "brain.png").stat().st_size > 20_000


def test_the_study_runs(tmp_path):
    report = run_study("neurodevo", tmp_path, scale="quick", workers=1).read_text()
    assert re.search(r"\| Hebbian, permuted \| [89]\d \| 33 \| [89]\d \| 33 \|", report)
    assert {path.stem for path in tmp_path.glob("*.png")} == {"evolution", "lives", "brains"}


@pytest.mark.slow
def test_five_seeds_balance_the_pole():
    assert min(evolve("CartPole", "neurodevo", seed=seed, steps=2_000_000).score for seed in range(5)) >= 475


@pytest.mark.slow
def test_five_seeds_classify_iris():
    scores = [evolve(IRIS, "neurodevo", seed=seed).score for seed in range(5)]
    assert np.median(scores) > 0.7
    assert max(scores) > 0.9


def test_exhausted_brain_fails_its_episode():
    family = written("greedy", max_hidden=4096, max_connections=10**5, operations=1)
    description = TASKS["CartPole"]().description
    assert np.isnan(evaluate(Agent(family, description, EMPTY), episodes=2)).all()
    document = Agent(family, description, EMPTY).to_json()
    del document["settings"]["exhaustion_fails"]
    assert np.isfinite(evaluate(Agent.from_json(document), episodes=2)).all()
