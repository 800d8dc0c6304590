"""Make the Swift package that apps depend on: a git repository, tagged with the version, that has
the generated sources and the library as it was last built. `make swift-package` runs this.

On Linux it takes this machine's library, and on macOS the framework of `make xcframework`.
"""

import argparse
import hashlib
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Set
from pathlib import Path

from prune import prune

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FRAMEWORK = "CTokenloom.xcframework"
GENERATED = "TokenloomObjects"
#: The parts of the facade that TokenizersCore lacks.
NOT_IN_CORE = {"Components", "Editing", "Hub", "JSONValue.swift", "Pretrained", "Training"}
#: In the repository's git config. Only a folder that has it is ever emptied.
MARK = "tokenloom.generated"
#: The commit is the same whoever makes it, and nothing asks them for a key.
SETTINGS = ("user.name=Tokenloom", "user.email=", "commit.gpgSign=false", "tag.gpgSign=false")


def git(folder: Path, *arguments: str, check: bool = True) -> str:
    settings = [word for setting in SETTINGS for word in ("-c", setting)]
    command = ["git", *settings, "--git-dir=.git", *arguments]
    return subprocess.run(command, cwd=folder, check=check, stdout=subprocess.PIPE).stdout.decode()


def claim(folder: Path) -> None:
    """Leave nothing in `folder` but its history, which apps may have pinned."""
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        git(folder, "init", "--quiet", "--initial-branch=main")
        git(folder, "config", MARK, "true")
    if not git(folder, "config", "--file=.git/config", MARK, check=False):
        sys.exit(f"{folder} has other files in it: name a new folder")
    for path in set(folder.iterdir()) - {folder / ".git"}:
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def prelink(archive: Path, headers: Path, target: Path) -> None:
    """Keep only what the headers' functions need, with every other name hidden. That is a fraction
    of the archive, and cannot clash with an app's other libraries."""
    declared = "".join(header.read_text(encoding="utf-8") for header in headers.glob("*.h"))
    names = sorted({*re.findall(r"\b((?:tl|ffi_tokenloom|uniffi_tokenloom)_\w+)\(", declared)})
    with tempfile.TemporaryDirectory() as scratch:
        joined = Path(scratch, "tokenloom.o")
        roots = [f"--undefined={name}" for name in names]
        link = ["ld", "--relocatable", "--gc-sections", "--strip-debug", "--unique"]
        subprocess.run([*link, *roots, archive, "-o", joined], check=True)
        kept = [f"--keep-global-symbol={name}" for name in names]
        trim = ["--strip-unneeded", "--remove-section=.llvmbc", "--remove-section=.llvmcmd"]
        subprocess.run(["objcopy", *kept, *trim, joined], check=True)
        subprocess.run(["ar", "rcsD", target, joined], check=True)


def publish_framework(manifest: Path, url: str, archive: Path) -> None:
    """Write the framework as an archive, and have the manifest fetch that from `url`."""
    shutil.make_archive(str(archive.with_suffix("")), "zip", HERE, FRAMEWORK)
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    place = f'url: "{url}", checksum: "{checksum}"'
    source = manifest.read_text(encoding="utf-8")
    manifest.write_text(source.replace(f'path: "{FRAMEWORK}"', place), encoding="utf-8")


def write_modules(
    sources: Path, module: str, generated: str, without: Set[str] = frozenset()
) -> None:
    """Write the facade `without` some of its parts, and what that uses of the generated layer."""
    facade = HERE / "Sources/Tokenizers"
    names = (file.relative_to(facade) for file in facade.rglob("*.swift"))
    kept = (name for name in names if name.parts[0] not in without)
    files = {Path(module, name): (facade / name).read_text(encoding="utf-8") for name in kept}
    layer = (HERE / f"Sources/{GENERATED}/{GENERATED}.swift").read_text(encoding="utf-8")
    files[Path(generated, f"{generated}.swift")] = prune(layer, "\n".join(files.values()))
    for name, text in files.items():
        (sources / name).parent.mkdir(parents=True, exist_ok=True)
        (sources / name).write_text(text.replace(GENERATED, generated), encoding="utf-8")


def fill(folder: Path, libraries: list[Path], framework_url: str | None) -> None:
    headers, linux = HERE / "Sources/CTokenloom", folder / "Linux"
    write_modules(folder / "Sources", "Tokenizers", GENERATED)
    write_modules(folder / "Sources", "TokenizersCore", "TokenloomCoreObjects", NOT_IN_CORE)
    shutil.copytree(headers, linux / "include")
    for file in (HERE / "Distribution/link.c", *libraries):
        shutil.copy(file, linux)
    for file in (HERE / "Distribution/Package.swift", ROOT / "LICENSE"):
        shutil.copy(file, folder)
    if sys.platform == "linux":
        library = linux / f"link.c.{platform.machine()}.a"
        prelink(ROOT / "bindings/c/lib/libtokenloom.a", headers, library)
    elif framework_url:
        archive = folder.with_name(f"{FRAMEWORK}.zip")
        publish_framework(folder / "Package.swift", framework_url, archive)
    else:
        shutil.copytree(HERE / FRAMEWORK, folder / FRAMEWORK)


def commit(folder: Path, version: str) -> None:
    git(folder, "add", "--all", "--force")
    if git(folder, "status", "--porcelain"):
        git(folder, "commit", "--quiet", "--no-verify", "--message", f"Tokenloom {version}")
    git(folder, "tag", "--force", version)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="where it goes; SwiftPM knows a package by this name")
    add("--libraries", type=Path, nargs="+", default=[], help="Linux/*.a of other machines")
    add("--framework-url", help="on macOS: where the zip that is left beside the folder will be")
    options = parser.parse_args()
    if not (HERE / "Sources" / GENERATED).exists():
        sys.exit("the library is not built: run `make swift-package`")
    if sys.platform != "linux" and not (HERE / FRAMEWORK).exists():
        sys.exit("the framework is not built: run `make swift-package`")
    manifest = (ROOT / "Cargo.toml").read_text(encoding="utf-8")
    (version,) = re.findall(r'^version = "(.*)"', manifest, re.MULTILINE)
    folder = options.folder.expanduser().resolve()
    claim(folder)
    fill(folder, options.libraries, options.framework_url)
    commit(folder, version)
    print(f'Depend on it with .package(url: "{folder.as_uri()}", from: "{version}")')


if __name__ == "__main__":
    main()
