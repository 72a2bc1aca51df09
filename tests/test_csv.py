"""CSV files as people save them, and scaling that uses the training rows only."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_board import command
from support import random_agent

from evolarium.agents import load
from evolarium.core import InputError
from evolarium.core.seeds import FIRST_TEST_SEED, TRAINING
from evolarium.envs import make_task
from evolarium.evolution import configure, evaluate
from evolarium.evolution.problems.data import read_rows
from evolarium.evolution.problems.network_training.images import load_parts

CLEAN = "a,b,label\n1.5,-2,no\n3,4.25,yes\n5,6,no\n"


def read_text(tmp_path, text, classifies=True, encoding="utf-8"):
    (path := tmp_path / "mine.csv").write_bytes(text.encode(encoding))
    return read_rows(str(path), classifies=classifies)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("6,no", "6,\uff4eo."),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("no\n", "no,\n"),
        "\n" + CLEAN.replace("\n", "\n\n") + ",,,\n ,, \n",
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        ",a,b,label\n0,1.5,-2,no\n1,3,4.25,yes\n2,5,6,no\n",
        ",Unnamed: 0,a,b,label\n0,0,1.5,-2,no\n1,1,3,4.25,yes\n2,2,5,6,no\n",
        '"","a","b; c","label"\n"1",1.5,-2,"no"\n"2",3,4.25,"yes"\n"3",5,6,"no"\n',
        "Id,a,b,label\n1,1.5,-2,no\n2,3,4.25,yes\n3,5,6,NO\n",
        'a,"b\n(cm)",label\n1.5,-2,0\n3,4.25,1.0\n5,6e0,0.0',
    ],
)
def test_variant_reads_as_the_clean_file(text, tmp_path):
    rows = read_text(tmp_path, text)
    assert (rows.features.tolist(), rows.targets.tolist()) == ([[1.5, -2], [3, 4.25], [5, 6]], [0, 1, 0])


@pytest.mark.parametrize("row_count", [150, 15_000])
@pytest.mark.parametrize("stray_lines", [(61,), (61, 70)])
def test_stray_quote_is_reported_with_its_line(row_count, stray_lines, tmp_path):
    lines = ["a,b,label", *(f"{index},0.123456789,class {index % 2}" for index in range(row_count))]
    lines[60] = lines[60].replace("class", '"class')
    if 70 in stray_lines:
        lines[69] += '"'
    with pytest.raises(InputError, match="line 61 has an unmatched quote"):
        read_text(tmp_path, "\n".join(lines))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("4.25", "n/a"), "line 3, column 'b', is 'n/a'"),
        (CLEAN.replace("4.25", ""), "line 3, column 'b', is ''"),
        (CLEAN.replace("4.25", "1e999"), "line 3, column 'b', is '1e999'"),
        (CLEAN.replace("yes", "NA"), "line 3, column 'label', is 'NA'"),
        (CLEAN + CLEAN, "line 5, column 'a', is 'a'"),
        ("My data\n" + CLEAN, "line 2 has 3 columns; the header, in line 1, has 1"),
        ("a;label\n1,234;no\n5;yes\n", "line 2, column 'a', is '1,234'"),
        ("a,k\n1,x\n2,x\n", "classes, not 1"),
        ("1,4\n2,5\n3,6\n", "not a header line"),
        ("", "expected a header line"),
    ],
)
def test_bad_file_is_rejected_with_the_position(text, cause, tmp_path):
    with pytest.raises(InputError, match=rf"mine\.csv.*{cause}"):
        read_text(tmp_path, text)


def test_other_encoding_is_rejected_with_the_remedy(tmp_path):
    with pytest.raises(InputError, match="save the file as CSV UTF-8"):
        read_text(tmp_path, CLEAN, encoding="utf-16")


@given(st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 2), min_size=2, max_size=8), st.sampled_from(",;\t"))
def test_table_that_pandas_writes_reads_back(tmp_path_factory, rows, delimiter):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(rows, columns=["a", "b"]).assign(y=range(len(rows)))
    frame.to_csv(path := tmp_path_factory.getbasetemp() / "frame.csv", sep=delimiter)
    assert np.array_equal(read_rows(str(path), classifies=False).features, rows)


def write_houses(path, outlier_index=None):
    generator = np.random.default_rng(0)
    table = np.column_stack([generator.uniform(50, 200, 40), np.full(40, 7), generator.uniform(-5, 5, 40)])
    targets = 1000 + 100 * (table[:, 0] > 120)
    if outlier_index is not None:
        table[outlier_index] = 1e4
    np.savetxt(path, np.column_stack([table, targets]), delimiter=",", header="a,b,c,y", comments="")
    return str(path)


TEST_ROW = np.random.default_rng(0).permutation(40)[-1]


@pytest.mark.parametrize(
    ("name", "agent"), [("LearnedRegression", "agrn"), ("LearnedClassification", "neurodevo")]
)
def test_held_out_row_does_not_affect_training(name, agent, tmp_path):
    def score_training(task_id, outlier_index):
        config = configure(task_id, agent, settings={"data": write_houses(tmp_path / "a.csv", outlier_index)})
        space = config.agent.genomes(config.task.description)
        genomes = space.from_vectors(np.random.default_rng(0).uniform(0, 1, (20, space.size)))
        return [config.task.scorer(config.agent)(genome, TRAINING.start) for genome in genomes]

    assert score_training(name, None) == score_training(name, TEST_ROW)
    earlier_id = f"evolarium/{name}-v0"
    assert score_training(earlier_id, None) != score_training(earlier_id, TEST_ROW)


def test_held_out_row_does_not_affect_training_images(tmp_path):
    first, second = (load_parts(write_houses(tmp_path / "a.csv", index)) for index in (None, TEST_ROW))
    assert np.array_equal(first.training.pixels, second.training.pixels)


def test_trained_regressor_takes_and_predicts_raw_values(tmp_path):
    config = configure("LearnedRegression", "agrn", settings={"data": write_houses(tmp_path / "a.csv")})
    problem, agent = config.task, random_agent(config.task, "agrn", **dict(config.agent))
    problem.taught(agent, FIRST_TEST_SEED).save(tmp_path / "taught.json")
    policy, (features, targets), errors = load(tmp_path / "taught.json").policy(), problem.parts()[2], []
    assert targets.min() >= 1000
    for row, target in zip(features, targets, strict=True):
        policy.reset()
        errors.append((policy(row) - target) / 100)
    assert 1 - np.square(errors).mean() == pytest.approx(evaluate(agent, episodes=1)[0], abs=1e-4)


def test_train_reports_what_it_read(tmp_path):
    (path := tmp_path / "mine.csv").write_text(
        ",a,b,label\n" + "".join(f"{n},{n % 5},1,{'xy'[n % 2]}\n" for n in range(20))
    )
    assert make_task("SpikeClustering", data=str(path)).list_notices()[1] == "Dropped the index column ''."
    words = "train", "LearnedClassification", "--agent=neurodevo", "--evaluations=1", f"--set=data={path}"
    report = command(*words, "--out", tmp_path / "run").stderr
    assert "Read mine.csv: 20 rows, 2 features ('a', 'b'), 2 classes ('x', 'y')." in report
