"""Adds the README and the changelog to the site, and adapts links written for the repository."""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
#: Each page that lies outside `docs`, and its name on the site.
PAGES = {ROOT / "README.md": "index.md", ROOT / "CHANGELOG.md": "changelog.md"}
LINK = re.compile(r"\[(?P<text>[^\[\]]*)\]\((?P<path>[\w./-]+)(?P<anchor>#[\w-]+)?\)")


def on_files(files: Files, config: MkDocsConfig) -> None:
    for path, name in PAGES.items():
        files.append(File.generated(config, name, abs_src_path=str(path)))


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    if not (source := page.file.abs_src_path):
        return markdown

    def adapt(link: re.Match[str]) -> str:
        target = (Path(source).parent / link["path"]).resolve()
        if not target.exists():
            return link[0]  # MkDocs reports it.
        if target in PAGES:
            target = DOCS / PAGES[target]
        elif not target.is_relative_to(DOCS):
            return link["text"]  # The site does not hold the source code.
        path = Path(os.path.relpath(target, (DOCS / page.file.src_uri).parent)).as_posix()
        return f"[{link['text']}]({path}{link['anchor'] or ''})"

    return LINK.sub(adapt, markdown)
