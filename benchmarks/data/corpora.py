"""Builds the English, code and multilingual benchmark corpora from Debian 12 packages.

Each corpus is a JSON Lines file of {"text": ...} documents of 1-20 KB, shuffled with a
fixed seed. The same package versions give the same bytes; manifest.json records them.
"""

import gzip
import hashlib
import html
import io
import json
import random
import re
import shutil
import struct
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from . import FOLDER

MIN_DOCUMENT, MAX_DOCUMENT = 1_000, 20_000


def decode(data: bytes) -> str:
    """The text, without the few stray bytes that are not UTF-8."""
    return data.decode(errors="ignore")


def plain(data: bytes) -> list[str]:
    """Prose: its paragraphs."""
    return re.split(r"(?<=\n\n)", decode(data))


def code(data: bytes) -> list[str]:
    """Source code: the whole file, so that only identical files count as repeats."""
    text = decode(data)
    return [] if "DO NOT EDIT" in text[:1000] else [text]


def markup(data: bytes) -> list[str]:
    """HTML or XML: the text of its block elements."""
    text = re.sub(r"(?s)<(script|style|head|info)\b.*?</\1>|<!--.*?-->", "", decode(data))
    blocks = re.split(r"</?(?:p|div|h\d|li|d[dt]|t[dhr]|pre|title|item)\b[^>]*>", text)
    words = (html.unescape(re.sub(r"<[^>]*>", "", block)).split() for block in blocks)
    return [" ".join(block) + "\n\n" for block in words if block]


def roff(data: bytes) -> list[str]:
    """A manual page: its paragraphs, without requests and font escapes."""
    text = re.sub(r"\\f(?:\(..|\[\w*\]|.)|\\\(..|\\[&|^,/:%]", "", decode(data))
    blocks = re.split(r"(?m)^[.'].*\n", text.replace("\\-", "-"))
    return [block.strip() + "\n" for block in blocks if block.strip()]


def fortunes(data: bytes) -> list[str]:
    """A fortune file: its quotations, without terminal colours."""
    text = re.sub(r"\x1b\[[\d;]*m", "", decode(data))
    return [quotation + "\n\n" for quotation in text.split("\n%\n")]


def lines(data: bytes) -> list[str]:
    """A word list: its lines."""
    return decode(data).splitlines(keepends=True)


def catalog(data: bytes) -> list[str]:
    """A little-endian gettext catalog: its translations."""
    count, _, table = struct.unpack_from("<3I", data, 8)
    spans = list(struct.iter_unpack("<2I", data[table : table + 8 * count]))[1:]
    return [decode(data[at : at + size]).replace("\0", "\n") + "\n" for size, at in spans]


class Source(NamedTuple):
    """At most `megabytes` of text from the files of `package` whose paths match `pattern`."""

    package: str
    pattern: str
    parse: Callable[[bytes], list[str]]
    megabytes: float


SOURCES = {
    "english": [
        Source("dict-gcide", r"\.dict\.dz$", plain, 25),
        Source("dict-wn", r"\.dict\.dz$", plain, 15),
        Source("linux-doc-6.1", r"/_sources/(?!translations).*\.txt$", plain, 25),
        Source("python3.11-doc", r"/_sources/.*\.txt$", plain, 12),
        Source("perl-doc", r"\.pod$", plain, 9),
        Source("anarchism", r"\.html$", markup, 12),
    ],
    "code": [
        Source("golang-1.19-src", r"\.go$", code, 35),
        Source("rust-src", r"\.rs$", code, 35),
        Source("libboost1.74-dev", r"^(?!.*preprocessed).*\.hpp$", code, 22),
        Source("libpython3.11-stdlib", r"\.py$", code, 8),
    ],
    "multilingual": [
        Source("debian-handbook", r"\.html$", markup, 12),
        *(
            Source(f"libreoffice-help-{language}", r"\.html$", markup, 4)
            for language in ("ja", "zh-cn", "ko", "ru", "el", "hi", "vi", "cs", "fr")
        ),
        *(Source(f"manpages-{name}", r"/man\d/.*\.gz$", roff, 5) for name in ("zh", "ja", "ru")),
        Source("fortunes-zh", r"/fortunes/[^.]*$", fortunes, 3),
        Source("fortunes-ru", r"/fortunes/[^.]*$", fortunes, 4),
        Source("libreoffice-l10n-ar", r"\.mo$", catalog, 2),
        Source("dict-freedict-eng-ara", r"\.dict\.dz$", lines, 3),
    ],
}


def download(package: str, folder: Path) -> Path:
    subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
    return next(folder.glob(f"{package}_*.deb"))


def files(deb: Path, pattern: str) -> Iterator[bytes]:
    """The decompressed contents of the package's matching files, in archive order."""
    tar = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", deb])
    with tarfile.open(fileobj=io.BytesIO(tar)) as archive:
        for member in archive:
            if member.isfile() and re.search(pattern, member.name):
                data = tar[member.offset_data : member.offset_data + member.size]
                yield gzip.decompress(data) if member.name.endswith((".gz", ".dz")) else data


def passages(deb: Path, source: Source, seen: set[str], foreign: bool) -> Iterator[str]:
    """Passages not seen before. All-ASCII ones in a translation count as untranslated."""
    for data in files(deb, source.pattern):
        for passage in source.parse(data):
            if passage not in seen and not (foreign and passage.isascii()):
                seen.add(passage)
                yield passage


def documents(texts: Iterable[str], rng: random.Random) -> Iterator[str]:
    """Consecutive lines, packed into documents of log-uniformly distributed size."""
    held: list[str] = []
    size, target = 0, float(MIN_DOCUMENT)
    for text in texts:
        for line in text.splitlines(keepends=True):
            length = len(line.encode())
            if size >= target or size + length > MAX_DOCUMENT:
                if MIN_DOCUMENT <= size <= MAX_DOCUMENT:
                    yield "".join(held)
                held, size = [], 0
                target = MIN_DOCUMENT * (MAX_DOCUMENT / MIN_DOCUMENT) ** rng.random()
            held.append(line)
            size += length


def build(corpora: dict[str, list[Source]], out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    manifest = {}
    for name, sources in corpora.items():
        rng = random.Random(0)
        seen: set[str] = set()
        corpus: list[str] = []
        sizes: dict[str, int] = {}
        for source in sources:
            with tempfile.TemporaryDirectory() as folder:
                deb = download(source.package, Path(folder))
                found = list(documents(passages(deb, source, seen, name == "multilingual"), rng))
            rng.shuffle(found)
            sizes[deb.stem] = 0
            while found and sizes[deb.stem] < source.megabytes * 1e6:
                corpus.append(found.pop())
                sizes[deb.stem] += len(corpus[-1].encode())
        rng.shuffle(corpus)
        data = "".join(json.dumps({"text": t}, ensure_ascii=False) + "\n" for t in corpus).encode()
        (out / f"{name}.jsonl").write_bytes(data)
        manifest[name] = {"sha256": hashlib.sha256(data).hexdigest(), "text_bytes": sizes}
        print(f"{name}: {len(corpus)} documents, {sum(sizes.values()) / 1e6:.1f} MB")
    (out / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")


def build_missing() -> None:
    """The manifest is written last, so it marks a finished build."""
    out = FOLDER / "corpora"
    if (out / "manifest.json").exists():
        return
    if not shutil.which("apt-get"):
        sys.exit(f"the corpora are made from Debian 12 packages: build {out} there, and copy it")
    build(SOURCES, out)
