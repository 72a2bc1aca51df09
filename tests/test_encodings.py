"""The five encodings: a worked example of each, their operators, their limits, and the skill in the docs."""

import json
import re
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import pytest
from matplotlib.figure import Figure
from support import python

from evolarium.agents import FAMILIES, Agent
from evolarium.agents.age import Age
from evolarium.agents.cellular import Cellular
from evolarium.agents.cellular.listing import read_tree
from evolarium.agents.cellular.picture import draw_tree
from evolarium.agents.cellular.program import SYMBOLS
from evolarium.agents.encoding import Encoding
from evolarium.agents.encoding.operators import Brood
from evolarium.agents.genomes import read_only
from evolarium.agents.gnarl import Gnarl
from evolarium.agents.kitano import Kitano
from evolarium.agents.sga import Sga
from evolarium.core import Description, InputError, Rollout, Space
from evolarium.envs import make_task
from evolarium.evolution import configure, evolve
from evolarium.evolution.explanation import explain
from evolarium.evolution.optimizers.breeder import Breeder, temperatures
from evolarium.studies.poles_protocol import Referee

NAMES = [name for name in FAMILIES if issubclass(FAMILIES[name], Encoding)]
every_encoding = pytest.mark.parametrize("name", NAMES)
both_kinds = pytest.mark.parametrize("recurrent", [False, True])


def described(inputs, outputs):
    return Description(
        observation=Space.box(**dict.fromkeys(inputs, (-1, 1))),
        action=Space.box(**dict.fromkeys(outputs, (-1e6, 1e6))),
    )


PLAIN = described("xy", "a")


def genome_of(family, description=PLAIN, **parts):
    return family.genomes(description).from_json(parts)


def formulas(family, genome, description=PLAIN):
    """The lines of the summary that give the nodes."""
    return [line for line in family.summary(description, genome).splitlines() if " = " in line]


def children(family, genome, count=200, mate=None, temperature=1.0):
    parents = np.array([genome if mate is None else mate])
    brood = Brood(
        np.tile(genome, (count, 1)), np.full(count, temperature), np.full(count, -(mate is None)), parents
    )
    family.genomes(PLAIN).vary(brood, 0)
    return brood.children


def founder(family, seed=0):
    space = family.genomes(PLAIN)
    return space.from_vectors(np.random.default_rng(seed).uniform(-1, 1, (1, space.size)))[0]


RATES = {
    Sga: "link_flips weight_flips",
    Gnarl: "weight_step add_nodes delete_nodes add_links delete_links",
    Cellular: "weight_step insertions divisions deletions substitutions",
    Age: "substitutions insertions deletions delete_fragment transpose_fragment duplicate_fragment "
    "insert_device duplicate_genome",
}


def changing_only(family, **settings):
    """The family with every rate of mutation at zero but these."""
    return family(**dict.fromkeys(RATES[family].split(), 0.0) | settings)


def drifted(family, description, generations=60):
    """A population after generations with no selection."""
    optimizer = Breeder(family.genomes(description), population=24, crossover=0.5, parent_share=1.0)
    for generation in range(generations):
        develops = np.isfinite(optimizer.space.drafts(optimizer.ask())[:, 0, 0])
        optimizer.tell(develops + np.random.default_rng(generation).random(24))
    return optimizer.ask()


def test_sga_worked_example():
    """Gray codes 0, 1, 3 and 2 are the weights -3, -1, 1 and 3. Rows are x, y, bias, the node, the output."""
    links = [[1, 0], [1, 1], [0, 1], [1, 1], [1, 0]]
    codes = [[2, 2], [1, 0], [2, 3], [3, 1], [0, 0]]
    family = Sga(max_hidden=1, weight_bits=2, weight_range=3.0)
    genome = genome_of(family, links=links, codes=codes)
    assert formulas(family, genome) == ["h0 = f(+3 x -1 y)", "output 'a' = -3 y +1 -1 h0"]
    assert formulas(family.replace(recurrent=True), genome)[0] == "h0 = f(+3 x -1 y -3 last(a) +1 last(h0))"


def test_sga_flips_single_bits_and_crosses_both_levels_alike():
    family = changing_only(Sga, recurrent=True, link_flips=0.3, weight_flips=0.6)
    zeros, ones = np.zeros(36), np.repeat([1.0, 255.0], 18)
    flips = np.bitwise_count(children(family, zeros, 4000).astype(int)).reshape(-1, 2, 18).sum(axis=2)
    assert flips.mean(axis=0) == pytest.approx([0.3, 0.6], abs=0.04)
    links, codes = np.split(children(changing_only(Sga), zeros, mate=ones), 2, axis=1)
    assert (255 * links == codes).all()
    assert np.count_nonzero(np.diff(links, prepend=0, append=0), axis=1).max() == 2


GNARL = {
    "nodes": [1, 0, 1],
    "links": [[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 0, 0], [1, 0, 0, 1], [0, 0, 0, 1], [0, 0, 0, 0]],
    "weights": np.arange(1.0, 25).reshape(6, 4).tolist(),
}
"""Node 1 does not exist, and node 2 leads nowhere."""


def test_gnarl_worked_example():
    genome = genome_of(family := Gnarl(max_hidden=3), **GNARL)
    assert formulas(family, genome) == ["h0 = f(+1 x +9 +13 last(h0))", "output 'a' = +8 y +16 h0"]
    assert "2 hidden nodes and 6 links" in family.summary(PLAIN, genome)


def test_gnarls_new_nodes_and_links_leave_the_network_as_it_was():
    family = changing_only(Gnarl, max_hidden=3, add_nodes=1.0, add_links=1.0)
    space, genome = family.genomes(PLAIN), genome_of(family, **GNARL)
    grown = children(family, genome)
    assert (space.drafts(grown) == space.drafts(genome[None])).all()
    summaries = {family.spell(space.frame, space.parts(child)) for child in grown}
    assert summaries == {f"genome: 3 hidden nodes and {n} links, idle ones included" for n in range(7, 12)}


def test_the_fitter_a_gnarl_parent_the_gentler_its_mutation():
    fitness = np.array([-10.0, -20, -20, -np.inf])
    assert temperatures(fitness, None).tolist() == [0.25, 0.75, 0.75, 1]
    assert temperatures(fitness + 100, 100.0) == pytest.approx([0.1, 0.2, 0.2, 1])
    family = changing_only(Gnarl, max_hidden=3, weight_step=1.0, delete_links=1.0)
    space, genome = family.genomes(PLAIN), genome_of(family, **GNARL)
    before, noise, lost = space.drafts(genome[None]), [], []
    for temperature in (0.1, 1.0):
        after = space.drafts(children(family, genome, 2000, temperature=temperature))
        noise.append((after - before)[after != 0].std())
        lost.append(np.count_nonzero(before) - np.count_nonzero(after) / 2000)
    assert noise == pytest.approx(np.array([0.1, 1]) / np.sqrt(3), rel=0.06)
    assert lost == pytest.approx([1, 3], abs=0.15)


def test_kitano_worked_example():
    """start -> AB/CD, and A -> jp/aj, B -> aa/af, C -> aa/aa, D -> aa/ab give the matrix

    1 0 1 1 0 0 0 0    x
    0 1 1 1 0 0 0 0    bias
    0 0 1 0 0 0 0 1    node 0
    0 0 0 1 0 0 0 1    node 1, and nothing more but the output's own bit.
    """
    family, description = Kitano(max_hidden=5, capitals=4), described("x", "a")
    endings = [[9, 15, 0, 9], [0, 0, 0, 5], [0, 0, 0, 0], [0, 0, 0, 1]]
    weights = np.arange(1.0, 49).reshape(8, 6).tolist()
    parts = {"start": [0, 1, 2, 3], "rules": [[0] * 4] * 4, "endings": endings, "weights": weights}
    genome = genome_of(family, description, **parts)
    expected = ["h0 = f(+1 x +7)", "h1 = f(+2 x +8)", "output 'a' = +18 h0 +24 h1"]
    assert formulas(family, genome, description) == expected
    assert "start -> AB/CD\nthen A -> jp/aj, B -> aa/af" in family.summary(description, genome)


def test_a_larger_kitano_matrix_is_its_rules_applied_in_turn():
    family = Kitano(max_hidden=25, recurrent=True)
    space, genome = family.genomes(PLAIN), founder(family)
    parts, small_letters = space.parts(genome), [list(map(int, f"{letter:04b}")) for letter in range(16)]
    matrix = parts["start"].reshape(2, 2)
    for rules in (parts["rules"], parts["rules"], parts["endings"], small_letters):
        matrix = np.block([[np.reshape(rules[symbol], (2, 2)) for symbol in row] for row in matrix])
    np.testing.assert_allclose(space.drafts(genome[None])[0], matrix[:29, 3:29] * parts["weights"], rtol=1e-6)


def tree(family, text):
    """From instructions in prefix order, such as "SEQ, IN 1 0.5, END, END"."""
    rows = [[*words.split(), 0, 0][:3] for words in text.split(",")]
    return genome_of(family, program=[[SYMBOLS.index(s), int(link), float(v)] for s, link, v in rows])


@pytest.mark.parametrize(
    ("text", "settings", "expected"),
    [
        ("END", {}, ["h0 = f(+1 x +1 y)", "output 'a' = +1 h0"]),
        (
            "SEQ, PAR, CUT 0, END, IN 1 -2, BIAS 0 0.5, END, WAIT, IN 1 -3, OUT 0 4, END",
            {},
            ["h0 = f(+1 y)", "h1 = f(+1 x -2 y +0.5)", "h2 = f(+1 h0 -3 h1)", "output 'a' = +4 h2"],
        ),
        # The first cell waits, so the second has set its link before that is copied.
        (
            "SEQ, WAIT, PAR, END, END, IN 0 5",
            {},
            ["h0 = f(+1 x +1 y)", "h1 = f(+1 x +1 y)", "h2 = f(+5 h0 +5 h1)"],
        ),
        (
            "SEQ, END, REC",
            {"life": 2},
            ["h0 = f(+1 x +1 y)", "h1 = f(+1 h0)", "h2 = f(+1 h1)", "h3 = f(+1 h2)"],
        ),
        (
            "LOOP 0 2, SEQ, BACK 0 3, END, BACK 1 4",
            {"recurrent": True},
            ["h0 = f(+1 x +1 y +2 last(h0) +3 last(h1))", "h1 = f(+4 last(a) +1 h0)"],
        ),
    ],
)
def test_cellular_worked_examples(text, settings, expected):
    family = Cellular(**settings)
    assert formulas(family, tree(family, text))[: len(expected)] == expected


def is_one_tree(program):
    return sum(len(run.words) for run in read_tree(program)) == len(program)


def test_cellular_crossover_swaps_whole_subtrees():
    family = changing_only(Cellular)
    space = family.genomes(PLAIN)
    crossed = children(family, tree(family, "SEQ, END, END"), mate=tree(family, "PAR, WAIT, REC, REC"))
    texts = {" ".join(SYMBOLS[int(row[0])] for row in space.parts(child)["program"]) for child in crossed}
    subtrees = ("PAR WAIT REC REC", "WAIT REC", "REC")
    assert texts == {form.format(part) for form in ("{}", "SEQ {} END", "SEQ END {}") for part in subtrees}


def test_cellular_mutation_keeps_a_tree_whole():
    family = Cellular(insertions=1.0, divisions=1.0, deletions=1.0, substitutions=1.0, recurrent=True)
    programs = [family.genomes(PLAIN).parts(genome)["program"] for genome in drifted(family, PLAIN)]
    assert all(map(is_one_tree, programs))
    assert len({int(row[0]) for program in programs for row in program}) == len(SYMBOLS)


def spelt(family, text):
    return genome_of(family, letters=[ascii_uppercase.index(letter) for letter in text.replace(" ", "")])


def test_age_worked_example():
    """A match scores 5, a neighbour 4, and a gap costs 4. N is opposite A, and P opposite C.

    x matches AAA for 15, and its opposite nothing. The neuron's PP is opposite the output's CC, for -10.
    The bias's CCC matches that for 10, and AAA at 3 a letter for 9. The opposite of y's NON is ABA, which
    scores 14 with AAA and 7 with CC. The last NE has too few terminators to be a neuron.
    """
    family = Age(weight_unit=1.0, weight_growth=1.0)
    genome = spelt(family, "QQ IN AAA TE IN NON TE Q NE AAA TE PP TE IN CCC TE OU CC TE NE AAA TE AA")
    assert formulas(family, genome) == ["h0 = f(+15 x -14 y +9)", "output 'a' = +6 x -7 y +10 -10 h0"]
    doubling = family.replace(weight_unit=0.001, weight_growth=2.0)
    assert formulas(doubling, genome)[1] == "output 'a' = +0.063 x -0.127 y +1.02 -1.02 h0"


def smith_waterman(first, second):
    table = np.zeros((len(first) + 1, len(second) + 1))
    for row, a in enumerate(first):
        for column, b in enumerate(second):
            pair = table[row, column] + 5 - min((a - b) % 26, (b - a) % 26)
            table[row + 1, column + 1] = max(0, pair, table[row, column + 1] - 4, table[row + 1, column] - 4)
    return table.max()


def test_ages_weights_are_those_of_a_plain_alignment():
    generator, family = np.random.default_rng(0), Age(weight_unit=1.0, weight_growth=1.0, max_hidden=11)
    family = family.replace(max_new_letters=1000, recurrent=True)
    no_t = np.delete(np.arange(26), ascii_uppercase.index("T"))
    sources, targets = (
        [generator.choice(no_t, size) for size in generator.integers(40, size=n)] for n in (12, 10)
    )

    def text(terminal):
        return "".join(ascii_uppercase[letter] for letter in terminal) + "TE"

    devices = [f"IN{text(source)}" for source in sources[:3]] + [f"OU{text(targets[9])}"]
    devices += [f"NE{text(into)}{text(out)}" for into, out in zip(targets[:9], sources[3:], strict=True)]
    draft = family.genomes(PLAIN).drafts(spelt(family, "".join(devices))[None])[0]
    expected = [
        [smith_waterman(a[:32], b[:32]) - smith_waterman(a[:32] + 13, b[:32]) for b in targets]
        for a in sources
    ]
    np.testing.assert_array_equal(draft[:12, [*range(9), 11]], expected)


ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
FRAGMENTS = [(start, end) for end in range(27) for start in range(end)]


def cuts(text, longest):
    return [
        (text[:start] + text[end:], text[start:end]) for start, end in FRAGMENTS if end - start <= longest
    ]


def pastes(text, fragment):
    return {text[:place] + fragment + text[place:] for place in range(len(text) + 1)}


def age_children(mate=None, **rates):
    family = changing_only(Age, fragment_length=4, terminal_length=3, **rates)
    space = family.genomes(PLAIN)
    brood = children(family, spelt(family, ALPHABET), 300, mate and spelt(family, mate))
    return [family.spell(space.frame, space.parts(child)) for child in brood]


@pytest.mark.parametrize(
    ("operator", "possible"),
    [
        ("delete_fragment", {rest for rest, _ in cuts(ALPHABET, 4)}),
        ("transpose_fragment", {text for rest, part in cuts(ALPHABET, 4) for text in pastes(rest, part)}),
        ("duplicate_fragment", {text for _, part in cuts(ALPHABET, 4) for text in pastes(ALPHABET, part)}),
        ("duplicate_genome", {ALPHABET * 2}),
    ],
)
def test_ages_operators_on_fragments(operator, possible):
    texts = set(age_children(**{operator: 1.0}))
    assert texts <= possible
    assert len(texts) >= min(50, len(possible))


def test_ages_operators_on_letters_and_devices():
    def is_within(short, long):
        letters = iter(long)
        return all(letter in letters for letter in short)

    shorter, longer = age_children(deletions=2.0), age_children(insertions=2.0)
    assert all(is_within(text, ALPHABET) for text in shorter)
    assert all(is_within(ALPHABET, text) for text in longer)
    changed = [sum(a != b for a, b in zip(t, ALPHABET, strict=True)) for t in age_children(substitutions=2.0)]
    means = np.mean([list(map(len, shorter)), list(map(len, longer)), changed], axis=1)
    assert means == pytest.approx([24, 28, 2], abs=0.3)
    for text in age_children(insert_device=1.0):
        assert any(
            text[:at] + text[at + 12 :] == ALPHABET and is_neuron(text[at : at + 12]) for at in range(27)
        )


def is_neuron(text):
    return text[:2] + text[5:7] + text[10:] == "NETETE"


def test_age_crosses_only_where_the_parents_are_alike():
    assert set(age_children(mate=f"QQQQ{ALPHABET[:-1]}AAA")) == {f"{ALPHABET[:-1]}AAA"}
    assert set(age_children(mate=ALPHABET[::-1])) == {ALPHABET}


@pytest.mark.parametrize(
    ("family", "write", "within", "beyond"),
    [
        (Cellular(life=64, max_hidden=3), tree, "PAR, PAR, END, END, END", "PAR, REC, REC"),
        (Age(max_hidden=3), spelt, "NE A TE A TE" * 3, "NE A TE A TE" * 4),
    ],
)
def test_a_genome_that_outgrows_its_limit_scores_last(family, write, within, beyond):
    task = make_task("SinglePoleNoVelocity")
    family = family.replace(history=0)
    genomes = np.array([write(family, beyond), write(family, within)] * 6)
    returns = Rollout(task, family.controller(task.description)).play(genomes, [0]).returns[:, 0]
    assert np.isnan(returns).tolist() == [True, False] * 6
    assert "grows past its limits" in family.summary(task.description, genomes[0])
    assert family.source(task.description, genomes[0]) is None


def test_a_program_that_is_read_without_end_is_given_up():
    family = Cellular(life=64, max_new_instructions=5000)
    for waits, is_given_up in ((3000, False), (4000, True)):
        draft = family.genomes(PLAIN).drafts(tree(family, "WAIT, " * waits + "REC")[None])[0]
        assert np.isnan(draft).any() == is_given_up


@pytest.mark.parametrize(
    "family", [Cellular(insertions=9.0, divisions=3.0), Age(duplicate_genome=1.0, insertions=9.0)]
)
def test_a_strand_stops_at_its_limit(family):
    space, genome = family.genomes(PLAIN), founder(family)
    limit = 2 * genome[0] + (32 if isinstance(family, Cellular) else 128)
    for _ in range(40):
        genome = max(children(family, genome, 5), key=lambda child: child[0])
    space.check(genome[None])
    assert genome[0] == limit


@every_encoding
@both_kinds
def test_a_network_is_its_draft_and_its_exported_source(name, recurrent):
    family, description = FAMILIES[name](recurrent=recurrent, squash="clip"), described("xyz", "ab")
    space, observations = family.genomes(description), np.random.default_rng(0).uniform(-1, 1, (4, 3))
    genomes = drifted(family, description)[:5]
    for genome, draft in zip(genomes, space.drafts(genomes), strict=True):
        np.testing.assert_array_equal(space.from_json(json.loads(json.dumps(space.to_json(genome)))), genome)
        policy, values, module = Agent(family, description, genome).policy(), np.zeros(len(draft)), {}
        exec(family.source(description, genome), module)
        exported = module["Policy"]()
        for observation in observations:
            values[:4], sums = [*observation, 1], []
            values[4:] *= recurrent
            for target, weights in enumerate(draft.T):
                sums.append(values @ weights)
                values[4 + target] = np.tanh(sums[-1]) * (recurrent or target < family.max_hidden)
            np.testing.assert_allclose(action := policy(observation), sums[-2:], rtol=1e-3, atol=1e-3)
            np.testing.assert_array_equal(exported(observation), action)


@every_encoding
def test_any_genes_within_their_limits_develop_and_breed_within_them(name):
    """`.ci/full` runs this with bounds checks."""
    family = FAMILIES[name](recurrent=True, **({"life": 3} if name == "cellular" else {}))
    space, generator = family.genomes(PLAIN), np.random.default_rng(0)
    genomes = generator.uniform(space._lowest, space._highest + space._whole, (300, *space.shape))
    genomes = np.where(space._whole, np.floor(genomes), genomes)
    genomes[0], genomes[1] = space._lowest, space._highest
    brood = Brood(genomes.copy(), np.ones(300), generator.integers(300, size=300), genomes)
    for seed in range(20):
        space.vary(brood, seed)
        space.check(brood.children)
        assert np.isfinite(space.drafts(brood.children)[:, 1:]).all()


@every_encoding
@pytest.mark.parametrize("number", [-1e9, 1e9, np.nan, np.inf])
def test_a_gene_outside_its_limits_never_reaches_an_operator(name, number):
    space = FAMILIES[name]().genomes(PLAIN)
    optimizer = Breeder(space, population=4)
    genomes = read_only(np.where(np.eye(space.shape[0]), number, optimizer.ask()[0]))
    assert np.isnan(space.drafts(genomes)[:, 0, 0]).all()
    with pytest.raises(InputError, match="must be"):
        optimizer.restore(optimizer.state() | {"population": genomes[:4]})


@pytest.mark.parametrize(
    ("family", "stored", "message"),
    [
        (Age(), [1, 2], "must hold letters"),
        (Age(), {"letters": [26]}, "in letters, must be a whole number from 0 to 25"),
        (Age(), {"letters": [0.5]}, "whole number"),
        (Age(), {"letters": [0] * 1000}, "or fewer rows"),
        (Cellular(), {"program": [[0, 0]]}, r"shape \(54, 3\)"),
        (Cellular(), {"program": [[0, 0, 1e4]]}, "a number from -1000 to 1000"),
        (Sga(), {"links": [[0]], "codes": [[0]]}, r"links must have the shape \(6, 3\)"),
    ],
)
def test_a_damaged_genome_is_refused_with_its_cause(family, stored, message):
    with pytest.raises(InputError, match=message):
        family.genomes(PLAIN).from_json(stored)


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(InputError, match="4,096"):
        Age().genome_space(5000, 1)
    with pytest.raises(InputError, match="2 GB"):
        Breeder(Cellular(max_hidden=256).genomes(PLAIN), population=10_000)
    with pytest.raises(InputError, match="first_cells must not exceed"):
        Cellular(first_cells=3, max_hidden=2)


def test_the_breeder_keeps_its_best_until_it_restarts():
    optimizer, kept = Breeder(Kitano().genomes(PLAIN), population=10, elite_share=0.0, restart_after=3), []
    for _ in range(5):
        best = optimizer.ask()[4]
        optimizer.tell(np.arange(10) == 4)
        kept.append((optimizer.ask()[0] == best).all())
    assert kept == [True, True, True, False, True]


@every_encoding
def test_it_learns_to_balance_and_explains_itself(name, tmp_path):
    run = evolve("SinglePole", name, steps=1_000_000, workers=1)
    assert run.score > 900
    explain(run.champion, tmp_path / "agent.svg", steps=5)
    assert "links: blue is positive" in (tmp_path / "agent.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(("divisions", "steps"), [(0, 0), (1, 300), (12, 9), (200, 2)])
def test_a_program_tree_of_any_size_is_drawn_legibly(divisions, steps):
    reads, divide, end = ([SYMBOLS.index(name), 14, -0.0123] for name in ("IN", "SEQ", "END"))
    program = np.array(([reads] * steps + [divide]) * divisions + [end] * (divisions + 1))
    figure = Figure(figsize=(6.5, 3.6), layout="constrained")  # its part of `explain`'s picture
    draw_tree(figure, runs := read_tree(program))
    figure.draw_without_rendering()
    labels = figure.axes[0].texts
    assert len(labels) == min(len(runs), 25)
    assert all(label.get_text().endswith(run.words[-1]) for label, run in zip(labels, runs, strict=False))
    boxes = [label.get_window_extent() for label in labels]
    assert all(label.get_fontsize() >= 7 for label in labels)
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.slow
@every_encoding
@pytest.mark.parametrize(("task", "runs", "least"), [("SinglePole", 20, 19), ("DoublePoleNoVelocity", 10, 6)])
def test_it_solves_the_papers_problems_within_a_million_evaluations(name, task, runs, least):
    attempts = Referee(configure(task, name, preset="poles")).attempts(range(runs), 1_000_000)
    assert sum(attempt.solved for attempt in attempts) >= least


@pytest.mark.slow
def test_the_docs_sixth_encoding_learns_and_explains_itself(tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "encodings.md").read_text(encoding="utf-8")
    code = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1]
    code += "from evolarium.evolution.explanation import explain\n"
    code += "explain(evolve('CartPole', 'rank-one', steps=1000).champion, 'agent.svg', steps=5)"
    assert float(python(code, cwd=tmp_path)) > 450
    assert "genome: 39 sources, 34 targets" in (tmp_path / "agent.svg").read_text(encoding="utf-8")
