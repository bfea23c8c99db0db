"""Gives a fuzz target its first inputs and a dictionary: fuzz/prepare.py TARGET DIRECTORY

The inputs go to DIRECTORY, and the dictionary to DIRECTORY.dict. Both come from the manual, the
released files and the parsers' source as they are now, so they never go stale.
"""

import gzip
import hashlib
import json
import re
import sys
import tarfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RELEASED = ROOT / "allocator/cli/tests/released"

# The source whose string literals make up each target's dictionary.
WORDS = {
    "calls": ["allocator/core/src/json/read", "allocator/core/src/value"],
    "tokens": ["allocator/cli/src/serve"],
    "traces": ["allocator/cli/src/policy", "allocator/cli/src/simulate/input"],
    "upgrade": ["allocator/core/src/json/read", "allocator/core/src/value"],
    "values": ["allocator/core/src/value"],
}


def samples(*languages: str) -> Iterator[bytes]:
    """The manual's fenced blocks in these languages."""
    for page in sorted(ROOT.glob("docs/*.md")):
        for block in page.read_bytes().split(b"```")[1::2]:
            title, _, text = block.partition(b"\n")
            if title.decode().partition(" ")[0] in languages:
                yield text


def exchanges() -> Iterator[bytes]:
    """The manual's calls, without their replies."""
    for sample in samples("jsonl"):
        yield b"\n".join(
            line for line in sample.splitlines() if line.startswith(b'{"call"')
        )


def stored(name: str) -> Iterator[bytes]:
    """The files of this name that release 0.1 wrote."""
    with tarfile.open(RELEASED / "stored-b4f713a.tar.gz") as archive:
        for member in archive:
            if Path(member.name).name == name and (file := archive.extractfile(member)):
                yield file.read()


def old_saves() -> Iterator[bytes]:
    for state in json.loads(
        gzip.decompress((ROOT / "tests/released/saved-1.json.gz").read_bytes())
    ):
        yield bytes(state["session"])
        yield bytes(state["allocator"])
    yield from stored("backup")


def old_recordings() -> Iterator[bytes]:
    """Only a recording's last state is upgraded, so each is cut short in several places."""
    for recording in [
        *stored("recording"),
        *map(Path.read_bytes, RELEASED.glob("*.calls.jsonl")),
    ]:
        lines = recording.splitlines()
        yield from (b"\n".join(lines[:end]) for end in (15, 30, 60, 120))
    for version in (1, 2):
        begin = b'{"call":"begin","version":%d,"first_offer":1,"at":0}\n' % version
        yield from (begin + calls for calls in exchanges())


INPUTS: dict[str, Callable[[], Iterable[bytes]]] = {
    "calls": lambda: [*exchanges(), *samples("json")],
    "restore": old_saves,
    "tokens": lambda: samples("toml"),
    "traces": lambda: [
        *samples("csv", "text", "toml"),
        (RELEASED / "policy.toml").read_bytes(),
    ],
    "upgrade": old_recordings,
}


def words(target: str) -> set[str]:
    """The short string literals without an escape, which a dictionary can quote as they are."""
    files = (
        file
        for folder in WORDS.get(target, [])
        for file in (ROOT / folder).rglob("*.rs")
    )
    return {
        word
        for file in files
        for word in re.findall(r'"[!#-\[\]-~]{2,32}"', file.read_text())
    }


def main(target: str, directory: str) -> None:
    Path(directory).mkdir(parents=True, exist_ok=True)
    for data in INPUTS.get(target, list)():
        # libFuzzer names its own inputs in the same way.
        (Path(directory) / hashlib.sha1(data).hexdigest()).write_bytes(data)
    # libFuzzer refuses an empty dictionary.
    entries = sorted({r'"\xff\xff\xff\xff\x0f"', *words(target)})
    Path(f"{directory}.dict").write_text("\n".join(entries) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
