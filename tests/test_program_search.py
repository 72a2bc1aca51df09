"""The mutations, crossovers and optimisers of Cartesian programs, their presets, and the ledger."""

from collections import Counter

import numpy as np
import pytest
from plain_programs import PlainProgram

from evolarium.agents import FAMILIES, GenomeSpace
from evolarium.agents.cgp import Cgp, Pcgp, Predictor
from evolarium.agents.cgp.crossover import CROSSOVERS, POSITIONAL_CROSSOVERS
from evolarium.agents.cgp.mutation import MUTATIONS
from evolarium.core import InputError
from evolarium.evolution import configure, evolve
from evolarium.evolution.evaluator import Evaluator
from evolarium.evolution.ledger import Ledger
from evolarium.evolution.optimizers.ga import Ga, share_places
from evolarium.evolution.optimizers.one_plus_lambda import OnePlusLambda
from evolarium.evolution.presets import presets_of

INPUTS, OUTPUTS = 3, 4


def stored(optimizer, genomes):
    return [optimizer.space.to_json(genome) for genome in genomes]


def mutants(family, count=300, nodes=None, **settings):
    """A random parent, of so many nodes, and its children, all as they are stored in files."""
    optimizer = OnePlusLambda(family.genome_space(INPUTS, OUTPUTS), population=count + 1, **settings)
    sized = family.replace(nodes=nodes or family.nodes).genome_space(INPUTS, OUTPUTS)
    parent = sized.from_vectors(np.random.default_rng(0).random((1, sized.size)))
    optimizer.restore({"generation": np.array(1), "parent": parent})
    parent, *children = stored(optimizer, optimizer.ask())
    return parent, children


def crossed(family, crossover, sizes=(20, 30), count=200):
    """Two parents, and those of their children that came from both."""
    shares = {"elite_share": 0, "crossover_share": 1, "mutant_share": 0, "tournament": 1}
    optimizer = Ga(family.genome_space(INPUTS, OUTPUTS), population=count, crossover=crossover, **shares)
    spaces = [family.replace(nodes=size).genome_space(INPUTS, OUTPUTS) for size in sizes]
    parents = [
        space.from_vectors(np.random.default_rng(space.size).random((1, space.size))) for space in spaces
    ]
    optimizer.restore(optimizer.state() | {"population": np.concatenate(parents * (count // 2))})
    optimizer.ask()
    optimizer.tell(np.zeros(count))
    first, second = stored(optimizer, np.concatenate(parents))
    owners = [set(parent["outputs"]) | {node[0] for node in parent["nodes"]} for parent in (first, second)]
    children = [
        child
        for child in stored(optimizer, optimizer.ask())
        if not any(
            genes.issuperset([*child["outputs"], *(node[0] for node in child["nodes"])]) for genes in owners
        )
    ]
    assert len(children) > count / 4
    return first, second, children


def node_set(genome):
    return set(map(tuple, genome["nodes"]))


def with_ancestors(family, genome, items):
    """The genes of these items that are nodes, and of all the nodes that they link to."""
    found = PlainProgram(family, genome, INPUTS, by_arity=False).ancestors(items)
    return {tuple(genome["nodes"][item - INPUTS]) for item in found}


def test_gene_mutation_has_its_three_rates():
    parent, children = mutants(Pcgp(), input_rate=0.5, output_rate=0.3, node_rate=0.1)
    for part, rate in (("inputs", 0.5), ("outputs", 0.3), ("nodes", 0.1)):
        redrawn = ~np.isin([child[part] for child in children], parent[part])
        assert redrawn.mean() == pytest.approx(rate, rel=0.15)


def test_until_active_retries_until_an_active_node_changes():
    def share_changed(**settings):
        parent, children = mutants(family, node_rate=0.005, output_rate=0, **settings)
        active = with_ancestors(family, parent, PlainProgram(family, parent, INPUTS).outputs)
        return np.mean([not active <= node_set(child) for child in children])

    family = Cgp()
    once = share_changed()
    assert once < 0.7
    assert share_changed(until_active=True) == pytest.approx(1 - (1 - once) ** 11, abs=0.03)


def test_a_nudge_moves_only_parameters():
    parent, children = mutants(Cgp(), nudge_share=1, nudge=0.01)
    changes = np.array([child["nodes"] for child in children]) - parent["nodes"]
    assert not changes[..., :3].any()
    assert changes[..., 3].std() == pytest.approx(0.01, rel=0.05)


@pytest.mark.parametrize(("grow_when_large", "share_added"), [(False, 0.75), (True, 0.25)])
@pytest.mark.parametrize("family", [Cgp(nodes=50), Pcgp(nodes=50)])
def test_node_mutation_adds_eleven_or_deletes_ten(family, grow_when_large, share_added):
    parent, children = mutants(
        family, nodes=75, mutation="mixed-node", modify=0, grow_when_large=grow_when_large
    )
    sizes = Counter(len(child["nodes"]) for child in children)
    assert set(sizes) == {65, 86}
    assert sizes[86] / len(children) == pytest.approx(share_added, abs=0.07)
    assert all(len(node_set(child) & node_set(parent)) in (65, 75) for child in children)


def test_a_genome_that_would_outgrow_its_room_starts_afresh():
    parent, children = mutants(Cgp(nodes=50), 20, 150, mutation="mixed-node", modify=0, grow_when_large=True)
    assert all(len(child["nodes"]) == 50 and not node_set(child) & node_set(parent) for child in children)


def test_subgraph_mutation_adds_linked_nodes_and_deletes_ancestors():
    family = Pcgp(nodes=50)
    parent, children = mutants(family, 60, 100, mutation="mixed-subgraph", modify=0)
    subgraphs, links = [with_ancestors(family, parent, [INPUTS + node]) for node in range(100)], []
    for child in children:
        if deleted := node_set(parent) - node_set(child):
            assert len(deleted) <= 10
            assert any(deleted <= subgraph for subgraph in subgraphs)
        else:
            new = {item for item, node in enumerate(child["nodes"], INPUTS) if node not in parent["nodes"]}
            nodes = PlainProgram(family, child, INPUTS).nodes
            links += [source in new for item in new for source in nodes[item][1]]
    # The k-th new node has k new sources among 2k + 1. Random links would find a new node one time in twenty.
    assert np.mean(links) == pytest.approx(np.mean([k / (2 * k + 1) for k in range(11)]), abs=0.06)


def test_single_point_crossover_joins_a_head_and_a_tail():
    first, second, children = crossed(Cgp(), "single-point")
    joins = [
        {**head, "nodes": head["nodes"][:cut] + tail["nodes"][cut:]}
        for head, tail in ((first, second), (second, first))
        for cut in range(21)
    ]
    assert all(child in joins for child in children)


def test_proportional_crossover_blends_each_gene_and_keeps_the_surplus():
    first, second, children = crossed(Cgp(), "proportional")
    nodes, longer = np.array([child["nodes"] for child in children]), np.array(second["nodes"])
    shares = (nodes[:, :20] - longer[:20]) / (first["nodes"] - longer[:20])
    assert np.quantile(shares, [0, 0.25, 0.5, 1]) == pytest.approx([0, 0.25, 0.5, 1], abs=0.02)
    assert shares.std(axis=(1, 2)).min() > 0.2
    assert (nodes[:, 20:] == longer[20:]).all()


def test_random_node_crossover_takes_each_index_from_one_parent():
    first, second, children = crossed(Cgp(), "random-node")
    pairs = list(zip(first["nodes"], second["nodes"], strict=False))
    mixed = [child for child in children if len(child["nodes"]) == 20]
    assert all(
        (one in child["nodes"]) != (other in child["nodes"]) for child in mixed for one, other in pairs
    )
    assert len(mixed) == len(children)


def test_aligned_node_crossover_keeps_one_of_each_nearest_pair():
    first, second, children = crossed(Pcgp(), "aligned-node")
    free = list(second["nodes"])
    for node in first["nodes"]:
        free.remove(partner := min(free, key=lambda other, node=node: abs(other[4] - node[4])))
        assert all((node in child["nodes"]) != (partner in child["nodes"]) for child in children)
    assert {len(child["nodes"]) for child in children} == {20}


def test_output_graph_crossover_copies_just_what_each_output_depends_on():
    *parents, children = crossed(family := Pcgp(recurrency=0.2), "output-graph")
    for child in children:
        wanted = set()
        for parent in parents:
            sources = zip(parent["outputs"], PlainProgram(family, parent, INPUTS).outputs, strict=True)
            wanted |= with_ancestors(
                family, parent, [item for gene, item in sources if gene in child["outputs"]]
            )
        assert sorted(map(tuple, child["nodes"])) == sorted(wanted)


def test_subgraph_crossover_copies_each_index_with_its_ancestors():
    *parents, children = crossed(family := Pcgp(recurrency=0.2), "subgraph")
    subgraphs = [
        [with_ancestors(family, parent, [INPUTS + node]) for parent in parents] for node in range(20)
    ]
    for child in children:
        assert len(nodes := node_set(child)) == len(child["nodes"])
        assert all(one <= nodes or other <= nodes for one, other in subgraphs)


@pytest.mark.parametrize("mutation", MUTATIONS)
@pytest.mark.parametrize("crossover", CROSSOVERS)
def test_genomes_stay_sound_through_heavy_variation(mutation, crossover):
    space = Pcgp(nodes=6, max_nodes=14, recurrency=0.3).genome_space(INPUTS, OUTPUTS)
    variation = {
        "modify": 0.3,
        "size_step": 0.7,
        "until_active": True,
        "crossover_share": 0.4,
        "mutant_share": 0.5,
    }
    optimizer = Ga(space, population=20, mutation=mutation, crossover=crossover, **variation)
    for fitness in np.random.default_rng(0).random((100, 20)):
        optimizer.ask()
        optimizer.tell(fitness)
    for genome in optimizer.ask():
        np.testing.assert_array_equal(space.from_json(space.to_json(genome)), genome)


def test_one_plus_lambda_keeps_its_parent_unless_a_child_is_as_good():
    optimizer = OnePlusLambda(Cgp().genome_space(INPUTS, OUTPUTS), population=4)
    for fitness, winner in (([0, 5, 1, 2], 1), ([5, 4, np.nan, 0], 0), ([5, 0, 5, 0], 2)):
        genomes = optimizer.ask()
        optimizer.tell(fitness)
        np.testing.assert_array_equal(optimizer.ask()[0], genomes[winner])


def test_the_ga_shares_its_places_as_the_authors_program_does():
    assert share_places(50, 0.04, 0.5, 1.0) == (1, 16, 33)
    assert share_places(80, 0.5, 0.1, 0.2) == (40, 8, 16)


def test_the_ga_keeps_its_elites_and_draws_tournaments_without_replacement():
    space, winners = Cgp(nodes=1, max_nodes=1).genome_space(1, 1), Counter()
    for seed in range(200):
        optimizer = Ga(space, seed=seed, population=5, elite_share=0.2, crossover_share=0, mutant_share=0)
        genes = optimizer.ask()[:, 0, 0].tolist()
        optimizer.tell([4, 3, 2, 1, 0])
        elite, *copies = map(genes.index, optimizer.ask()[:, 0, 0])
        assert elite == 0
        winners.update(copies)
    assert {rank: count / 800 for rank, count in winners.items()} == pytest.approx(
        {0: 0.6, 1: 0.3, 2: 0.1}, abs=0.05
    )


@pytest.mark.parametrize(("optimizer_class", "family"), [(OnePlusLambda, Cgp), (Ga, Pcgp)])
def test_search_finds_a_formula(optimizer_class, family):
    rows = np.random.default_rng(0).uniform(-0.5, 0.5, (32, 3))
    space = family(nodes=30, functions=["add", "subtract", "multiply"]).genome_space(3, 1)
    optimizer, predict = optimizer_class(space, population=50), Predictor(space, rows)

    def errors(genomes):
        return np.abs(predict(genomes)[..., 0] - rows[:, 0] * rows[:, 1] + rows[:, 2]).mean(axis=1)

    for _ in range(400):
        optimizer.tell(-errors(optimizer.ask()))
    assert errors(optimizer.candidates())[0] < 1e-6


def test_operators_are_refused_where_they_cannot_work():
    space = Cgp().genome_space(INPUTS, OUTPUTS)
    for settings in (
        {"mutation": "mixed-subgraph"},
        *({"crossover": name} for name in POSITIONAL_CROSSOVERS),
    ):
        with pytest.raises(InputError, match="use the agent pcgp"):
            Ga(space, **settings)
    with pytest.raises(InputError, match="needs max_nodes above nodes"):
        Ga(Cgp(max_nodes=0).genome_space(INPUTS, OUTPUTS), mutation="mixed-node")
    with pytest.raises(InputError, match="only cgp, pcgp and mtcgp"):
        OnePlusLambda(GenomeSpace(3))


@pytest.mark.parametrize(("row", "value"), [(-1, 151), (-1, -1), (-1, np.nan), (9, 2), (9, np.nan)])
def test_a_damaged_state_is_refused(row, value):
    optimizer = OnePlusLambda(Pcgp().genome_space(INPUTS, OUTPUTS))
    state = optimizer.state()
    state["parent"][0, row, 0] = value
    with pytest.raises(InputError, match="from 0 to 1"):
        optimizer.restore(state)


def test_a_ledger_pays_once_for_each_program_and_resumes():
    space, paid = Cgp().genome_space(INPUTS, OUTPUTS), []
    optimizer, ledger = OnePlusLambda(space, population=20, node_rate=0.01, output_rate=0.01), Ledger(space)

    def score(genomes):
        return np.array(space.program_keys(genomes)) % 1000.0

    def evaluate(genomes):
        paid.extend(space.program_keys(genomes))
        return score(genomes)

    for _ in range(30):
        state, ledger = ledger.state(), Ledger(space)
        ledger.restore(state)
        fitness, _ = ledger.fitness(optimizer.ask(), evaluate)
        np.testing.assert_array_equal(fitness, score(optimizer.ask()))
        optimizer.tell(fitness)
    assert len(paid) == len(set(paid)) < 400
    with pytest.raises(InputError, match="does not fit"):
        ledger.restore({"known_keys": np.ones(2, np.uint64), "known_fitness": np.array(["a", "b"])})


@pytest.mark.parametrize("episodes", [{"fresh_episodes": False}, {"hold_episodes": 5}, {}])
def test_a_run_never_plays_a_program_twice_on_the_same_episodes(episodes, monkeypatch):
    settings = {"validation_share": 0, "node_rate": 0.01, "nudge_share": 0, "test_episodes": 1, **episodes}
    config = configure("CartPole", "cgp", settings=settings)
    space, play, played, rows = config.agent.genomes(config.task.description), Evaluator.play, [], []

    def recording(self, genomes, seeds, stop=None):
        played.extend((key, *seeds) for key in space.program_keys(genomes))
        return play(self, genomes, seeds, stop)

    monkeypatch.setattr(Evaluator, "play", recording)
    run = evolve("CartPole", "cgp", settings=settings, evaluations=200, workers=1, progress=rows.append)
    assert len(set(played)) == len(played) == run.evaluations + 1  # The last is the test.
    assert run.evaluations < 0.6 * len(rows) * config.optimizer.population


def test_a_search_without_new_programs_ends():
    still = {
        "node_rate": 0,
        "output_rate": 0,
        "nudge_share": 0,
        "fresh_episodes": False,
        "validation_share": 0,
    }
    run = evolve("CartPole", "cgp", settings=still, workers=1)
    assert "stopped producing" in run.result.stopped_because


@pytest.mark.parametrize(
    ("agent", "preset"),
    [(agent, preset) for agent in ("cgp", "pcgp", "mtcgp") for preset in presets_of(agent)],
)
def test_every_preset_runs(agent, preset):
    run = evolve("CartPole", agent, preset=preset, evaluations=250, workers=1, settings={"test_episodes": 5})
    assert isinstance(run.champion.family, FAMILIES[agent])
    assert run.score > 8


def test_cgp_beats_the_human_mean_on_flappy_bird_in_a_tenth_of_its_budget():
    assert evolve("FlappyBird", "cgp", steps=10e6, workers=1).score > 20.349


@pytest.mark.slow
@pytest.mark.parametrize(("task", "steps", "least"), [("FlappyBird", 100e6, 61), ("Acrobot-v1", 8e5, -100)])
def test_cgps_median_of_five_seeds(task, steps, least):
    assert np.median([evolve(task, "cgp", seed=seed, steps=steps).score for seed in range(5)]) >= least


@pytest.mark.slow
@pytest.mark.parametrize(("game", "steps"), [("Boxing", 1e6), ("Centipede", 1.1e6), ("KungFuMaster", 3.5e5)])
def test_mtcgp_beats_random_by_three_standard_deviations(game, steps):
    pytest.importorskip("ale_py")
    by_chance = evolve(f"Atari{game}", "random", settings={"test_episodes": 20}).result.returns
    assert evolve(f"Atari{game}", "mtcgp", steps=steps).score > np.mean(by_chance) + 3 * np.std(
        by_chance, ddof=1
    )
