"""A study's folder: the measurements taken so far, and the report."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.files import replacing, write_text
from ..evolution.journal import Measure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Notebook:
    def __init__(
        self, folder: Path, workers: int, journal: Measure, progress: Callable[[str], None] | None
    ) -> None:
        self.folder, self.workers, self._journal, self._progress = folder, workers, journal, progress
        self._paragraphs: list[str] = []

    def measure(self, name: str, take: Callable[[], Any]) -> Any:
        """The result of `take()` as JSON gives it back. It is stored, so that it is taken only once."""

        def announce_and_take() -> Any:
            if self._progress:
                self._progress(name)
            return take()

        return self._journal(name, announce_and_take)

    def heading(self, title: str) -> None:
        self.text(f"## {title}")

    def text(self, paragraph: str) -> None:
        self._paragraphs.append(paragraph)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        lines = [header, ["---"] * len(header), *rows]
        self.text("\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines))

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        with replacing(self.folder / f"{name}.png") as file:
            figure.savefig(file, format="png")
        self.text(f"![{caption}]({name}.png)\n\n{caption}")

    def write_report(self) -> Path:
        write_text(path := self.folder / "report.md", "\n\n".join(self._paragraphs) + "\n")
        return path


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value).replace("|", r"\|")
