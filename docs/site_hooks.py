"""For MkDocs: the README becomes the home page, and each linked file outside docs/ gets a page."""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[1]
LINK = re.compile(r"(?<=\]\()(?!https?:|#)[^)#]+")


def page_of(path):
    """Where a file of the repository is on the site."""
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return "index.md" if path == "README.md" else f"source/{path.removesuffix('.md')}.md"


def relinked(path, linked):
    """The file as Markdown whose links work on the site. Their targets are added to `linked`."""

    def relink(match):
        linked.add(target := posixpath.normpath(posixpath.join(posixpath.dirname(path), match[0])))
        return posixpath.relpath(page_of(target), posixpath.dirname(page_of(path)) or ".")

    text = (ROOT / path).read_text(encoding="utf-8")
    return (
        LINK.sub(relink, text)
        if path.endswith(".md")
        else f"# {path}\n\n````{Path(path).suffix[1:]}\n{text}````\n"
    )


def on_files(files, config):
    linked = {"README.md"}
    relinked("README.md", linked)
    for file in files.documentation_pages():
        file.content_string = relinked(f"docs/{file.src_uri}", linked)
    for path in sorted(linked):
        if not path.startswith("docs/"):
            files.append(File.generated(config, page_of(path), content=relinked(path, set())))
    return files
