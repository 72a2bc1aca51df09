import html
import shlex
import shutil
from pathlib import Path
from urllib.parse import urldefrag, urlparse
from urllib.request import url2pathname

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from small_board import HOSTILE, command, copy_of_folders, crash_run, forge, new_results

from evolarium.core import InputError
from evolarium.leaderboard import add, load_board, load_comparison, reproduction
from evolarium.leaderboard.headline import (
    END,
    START,
    SUMMARY_END,
    SUMMARY_START,
    markdown,
    marked_tables,
    with_tables,
)
from evolarium.leaderboard.plots import looks
from evolarium.leaderboard.site import build

PAGES = [
    "site/index.html",
    "site/tasks/FlappyBird/index.html",
    "site/tasks/CartPole/index.html",
    "report.html",
]
PHONE, DESKTOP = 360, 1280
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    with copy_of_folders(tmp_path_factory) as copy:
        yield copy


@pytest.fixture(scope="module")
def built(folders):
    """A site and a report, from results with a crashed run, a cut entry and an entry from another machine."""
    steps, _, results = folders
    root = results.parent
    crash_run(steps, "FlappyBird", "mlp", 1)
    add(steps, replace=True, results=results)
    shutil.copy(load_comparison(steps).write_report(steps), root)  # Alone, it must still be whole.
    (results / "CartPole" / "random-steps" / "entry.json").write_text("{")

    def moved(entry):
        entry["method"], entry["machines"][0]["cpu"] = "visitor", "~ another CPU"

    forge(shutil.copytree(results / "FlappyBird/mlp-time", results / "FlappyBird/visitor-time"), moved)
    (root / "README.md").write_text(f"before\n{START}\nold\n{END}\nafter\n")
    words = "--results", results, "--out", root / "site", "--update", root / "README.md"
    (root / "stderr").write_text(command("leaderboard", "build", *words).stderr)
    return root


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_whole_without_a_network_and_fits_any_screen(built, page, name):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((built / name).as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert {urlparse(url).scheme for url in requests} <= {"file", "data"}
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 3
    assert all(widths)
    for link in page.evaluate("[...document.links].map(link => link.href)"):
        assert Path(url2pathname(urlparse(urldefrag(link).url).path)).is_file()
    for width in (PHONE, DESKTOP):
        page.set_viewport_size({"width": width, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("name", PAGES)
def test_a_hostile_name_stays_text(built, page, name):
    page.goto((built / name).as_uri())
    assert HOSTILE in page.locator(".ranking bdi").all_inner_texts()
    assert page.locator("script").count() == 0
    assert page.title().endswith("Evolarium")


@pytest.mark.parametrize(("name", "section"), [(PAGES[1], "#steps"), (PAGES[3], "#task-FlappyBird")])
def test_every_run_is_drawn_and_a_crash_is_shown(built, page, name, section):
    page.goto((built / name).as_uri())
    lines = page.locator(f"{section} .ranking tbody tr").all()
    marks = {line.locator("bdi").inner_text(): line.locator(".run").count() for line in lines}
    assert marks == {"scripted": 1, "mlp": 5, HOSTILE: 5, "random": 1}
    assert next(iter(marks)) == "scripted"
    assert page.locator(f"{section} .cross").count() == 1
    assert "seed 1, failed: MemoryError: <b>full</b>" in page.locator(f"{section} .failure").inner_text()


def test_the_time_track_ranks_one_type_of_machine_and_says_what_it_compares(built, page):
    page.goto((built / PAGES[1]).as_uri())
    assert page.locator("#time .ranking bdi").all_inner_texts() == ["mlp"]
    assert "visitor" in page.locator("#time .elsewhere").inner_text()
    assert "compares implementations" in page.locator("#time").inner_text()
    assert "20.3" in page.locator("#published").inner_text()
    assert "other machine" in repr(load_board(results=built / "results"))


def test_the_page_gives_each_rows_command(built, page):
    page.goto((built / PAGES[1]).as_uri())
    board = load_board("FlappyBird", results=built / "results")
    commands = {reproduction.command(entry, board.protocol) for entry in board.entries}
    assert commands < set(page.locator("pre").all_text_contents())


def test_a_task_that_random_search_solves_is_not_in_the_overall_rank(built, page):
    page.goto((built / PAGES[0]).as_uri())
    assert "Normalised scores on FlappyBird:" in page.locator("#steps").inner_text()
    page.get_by_role("navigation").get_by_text("CartPole").click()
    assert "No row for scripted: CartPole has no scripted rule" in page.locator("main").inner_text()


def test_a_bad_entry_is_named_and_the_others_build(built):
    assert str(Path("CartPole/random-steps/entry.json")) in (built / "stderr").read_text()
    with Image.open(built / "site/tasks/CartPole/best.gif") as clip:
        assert clip.n_frames > 1


def test_the_table_goes_between_the_markers_with_its_names_as_text(built):
    table = (built / "site" / "leaderboard.md").read_text(encoding="utf-8")
    assert (built / "README.md").read_text(encoding="utf-8") == f"before\n{START}\n\n{table}\n{END}\nafter\n"
    steps, time = map(scores_in, table.split("**Time track**"))
    assert set(steps["FlappyBird"]) == {"scripted", "mlp", HOSTILE, "random"}
    assert "<" not in table
    assert ("†‡" in steps["FlappyBird"]["mlp"], "†" in time["FlappyBird"]["mlp"]) == (True, False)


def scores_in(table):
    lines = [line.split("|")[1:-1] for line in table.splitlines() if line.startswith("|")]
    (_, *columns), _, *rows = [[html.unescape(cell.strip()) for cell in cells] for cells in lines]
    return {task: dict(zip(columns, cells, strict=True)) for task, *cells in rows}


def test_the_summary_names_the_best_evolved_method_that_is_ranked(built, tmp_path):
    (page := tmp_path / "page.md").write_text(f"{SUMMARY_START}{SUMMARY_END}")
    board = load_board(results=built / "results")
    line = scores_in(with_tables(page, marked_tables(board)))["FlappyBird"]
    evolved = [
        entry for entry in board.on_track("steps").ranked if entry.task == "FlappyBird" and entry.is_trained
    ]
    best = max(evolved, key=lambda entry: entry.estimate.value)
    assert line["Steps: evolution"].endswith(f" {best.method}**")
    assert line["Time: evolution"].endswith(" mlp**")
    assert line["Steps: RL"] == ""


def test_build_overwrites_only_what_is_its_own(tmp_path):
    results, page = new_results(tmp_path / "results"), tmp_path / "index.html"
    page.write_text("mine")
    with pytest.raises(InputError, match="neither empty nor a site"):
        build(tmp_path, results=results)
    with pytest.raises(InputError, match="has no <!-- leaderboard -->"):
        build(tmp_path / "site", update=[page], results=results)
    assert page.read_text() == "mine"
    for _ in range(2):
        assert "no entries" in markdown(build(tmp_path / "site", results=results))


def test_a_rows_command_asks_for_exactly_its_runs(folders, tmp_path):
    steps, results = shutil.copytree(folders.steps, tmp_path / "steps"), folders.results
    entry = next(
        entry for entry in load_board("CartPole", results=results).entries if entry.method == HOSTILE
    )
    words = shlex.split(reproduction.command(entry, load_board(results=results).protocol))
    assert "optimizer.population=6" in words
    # In the folder of the original, any other setting would be refused.
    assert command(*words[1:-1], steps, "--results", results).exit_code == 0
    assert load_comparison(steps).rows[0].runs == entry.runs


def test_the_site_is_the_same_from_one_process(built, tmp_path):
    def files(site):
        return {path.relative_to(site): path.read_bytes() for path in site.rglob("*") if path.is_file()}

    build(tmp_path, results=built / "results", workers=1)
    assert files(tmp_path) == files(built / "site")


def test_no_two_published_methods_share_a_colour():
    colours = [look.color for look in looks(load_board().entries).values()]
    assert len(set(colours)) == len(colours)
