"""check.py BUILD: hold a finished build to the layers that CMakeLists.txt declares.

- A layer uses only those that are declared before it, so there is no cycle.
- A file includes headers only of its own layer, and of those that its layer uses.
- Pure code reaches no clock, file or system call, through however many functions. That is what
  a layer lists after PURE, and each .c file whose header says "Pure" in its first comment.
- No function or variable is exported that no other file uses. The build should have the tests.
"""

from __future__ import annotations

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from objects import Object, read_object

# All that pure code may use of libc, Jansson and the other libraries.
HARMLESS = re.compile(
    r"""(__(isoc\d\d_)?)?(
        mem[a-z]+ | str[a-z_]+ | stpn?cpy | bcmp | v?snprintf | sprintf | sscanf
      | malloc | calloc | realloc | free | qsort(_r)? | bsearch | pthread_once | abort
      | ctype_\w+ | to(upper|lower) | errno_location | stack_chk_(fail|guard)
      | ceil | floor | l{0,2}round | trunc | exp2? | log(2|10)? | pow | sqrt | fm(od|in|ax)
      | ilogb | ldexp | gmtime_r | malloc_trim | cpu_model | sigabbrev_np | inet_(pton|ntop)
      | popcount\w+ | json_(?!load_?f|dump_?f)\w+ | ZSTD_\w+ | crypto_hash_\w+ | sodium_bin2\w+
      | _GLOBAL_OFFSET_TABLE_
    )(_chk)?""",
    re.VERBOSE,
)
# A function that aborts may first say why.
LAST_WORDS = re.compile(r"(__)?(stderr|fprintf|fputs|fwrite)(_chk)?")
# The C library and the linker are their callers.
ENTRY_POINTS = re.compile(r"main|__wrap_\w+")


@dataclass
class Layer:
    uses: list[str]
    pure: list[str]  # Patterns, from src/.


@dataclass(eq=False)
class Unit:
    source: Path
    target: str
    code: Object


class Build:
    def __init__(self, folder: Path) -> None:
        root, *lines = (folder / "layers.txt").read_text().splitlines()
        self.src = Path(root, "src")
        rows = (line.split("|") for line in lines)
        self.layers = {name: Layer(uses.split(), pure.split()) for name, uses, pure in rows}
        self.units: list[Unit] = []
        for entry in json.loads((folder / "compile_commands.json").read_text()):
            output = re.findall(r" -o (CMakeFiles/(.+?)\.dir/\S+)", entry["command"])[0]
            if (folder / output[0]).exists() or output[1] in self.layers:
                code = read_object(folder / output[0])
                self.units.append(Unit(Path(entry["file"]), output[1], code))
        self.program = [unit for unit in self.units if unit.target in self.layers]

    def show(self, path: Path) -> Path:
        return path.relative_to(self.src.parent) if self.src in path.parents else path


def find_cycles(build: Build) -> Iterator[str]:
    order = list(build.layers)
    for place, (name, layer) in enumerate(build.layers.items()):
        for used in layer.uses:
            if used in order[place:]:
                yield f"CMakeLists.txt: {name} uses {used}, which is not declared before it"


def layer_of_each_file(build: Build) -> dict[Path, str]:
    """A header is of its .c file's layer, or else of that of most of its folder."""
    layers = {unit.source: unit.target for unit in build.program}
    for header in build.src.rglob("*.h"):
        near = Counter(u.target for u in build.program if u.source.parent == header.parent)
        if near:
            layers[header] = layers.get(header.with_suffix(".c")) or near.most_common(1)[0][0]
    return {file: layer for file, layer in layers.items() if build.src in file.parents}


def find_wrong_includes(build: Build) -> Iterator[str]:
    below: dict[str, set[str]] = {}
    for name, layer in build.layers.items():
        below[name] = {name}.union(*(below.get(used, ()) for used in layer.uses))
    layers = layer_of_each_file(build)
    for file, own in sorted(layers.items()):
        for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', file.read_text(), re.MULTILINE):
            other = layers.get((file.parent / name).resolve()) or layers.get(build.src / name)
            if other and other not in below[own]:
                yield f"{build.show(file)}: includes {name}, but {own} does not use {other}"


def claims_purity(build: Build, unit: Unit) -> bool:
    header = unit.source.with_suffix(".h")
    if header.exists() and re.search(r"\bPure\b", header.read_text().split("*/")[0]):
        return True
    return any(unit.source.match(f"{build.src}/{p}") for p in build.layers[unit.target].pure)


def find_impurities(build: Build) -> Iterator[str]:
    homes = {name: (u, at) for u in build.program for name, at in u.code.exports.items()}
    # For each section that pure code reaches, a way there.
    ways = {
        (unit, section): f"{build.show(unit.source)}: is pure, but {name}"
        for unit in build.program
        if claims_purity(build, unit)
        for name, section in unit.code.exports.items()
    }
    queue = list(ways)
    for unit, section in queue:
        uses = unit.code.uses[section]
        for use in sorted(uses, key=str):
            used = homes.get(use) if isinstance(use, str) else (unit, use)
            if used and used not in ways:
                ways[used] = f"{ways[unit, section]} > {used[0].code.names.get(used[1], 'a table')}"
                queue.append(used)
            elif not used and not HARMLESS.fullmatch(str(use)):
                if not ("abort" in uses and LAST_WORDS.fullmatch(str(use))):
                    yield f"{ways[unit, section]} uses {use}"


def find_unused(build: Build) -> Iterator[str]:
    used = {name for unit in build.units for name in unit.code.imports()}
    for unit in build.program:
        for name in unit.code.exports:
            if name not in used and not ENTRY_POINTS.fullmatch(name):
                if build.src in unit.source.parents:
                    where = build.show(unit.source)
                    yield f"{where}: no other file uses {name}; remove it, or make it static"


def main(folder: Path) -> int:
    build = Build(folder)
    checks = (find_cycles, find_wrong_includes, find_impurities, find_unused)
    problems = [problem for check in checks for problem in check(build)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1])))
