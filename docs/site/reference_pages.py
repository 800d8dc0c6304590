"""Generates a reference page for each public module, and lists them on `reference.md`."""

from pathlib import Path

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

SOURCE = Path(__file__).resolve().parents[2] / "python"
FOLDER = "python-reference"


def _public_names(module: griffe.Module) -> list[str]:
    """Its classes and functions. Of the package's imports, only those that have no other page."""
    if module.exports is not None:
        return [str(name) for name in module.exports]
    return [
        name
        for name, member in module.members.items()
        if not name.startswith("_")
        and (not member.is_alias or (module.is_package and "._" in member.target_path))
        and (member.is_class or member.is_function)
    ]


def on_files(files: Files, config: MkDocsConfig) -> None:
    package = griffe.load("tokenloom", search_paths=[SOURCE])
    modules = [member for member in package.members.values() if not member.is_alias]
    for module in [package, *modules]:
        if module.is_module and not module.name.startswith("_"):
            options = "    options: {members: false, show_root_heading: false}"
            parts = [f"# {module.path}", f"::: {module.path}\n{options}"]
            parts += [f"::: {module.path}.{name}" for name in _public_names(module)]
            name = f"{FOLDER}/{module.path}.md"
            files.append(File.generated(config, name, content="\n\n".join(parts)))


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    if page.file.src_uri != "reference.md":
        return markdown
    pages = [file for file in files if file.src_uri.startswith(f"{FOLDER}/")]
    links = [f"- [`{file.name}`]({file.src_uri})" for file in sorted(pages, key=lambda it: it.name)]
    return "\n".join([markdown, "", *links])
