"""What refers to what, read from ELF object files.

The build gives each function and variable a section of its own, so the relocations of a section
are what that one function uses.
"""

from __future__ import annotations

import struct
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

_SYMBOLS, _RELOCATIONS = 2, 4  # Types of section.
_LOADED = 2  # A flag, which debugging data lacks.


@dataclass
class Object:
    """Sections are known by their numbers."""

    exports: dict[str, int] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)
    # What each section uses: other sections of this object, and the names of what is elsewhere.
    uses: dict[int, set[int | str]] = field(default_factory=lambda: defaultdict(set))

    def imports(self) -> set[str]:
        return {use for uses in self.uses.values() for use in uses if isinstance(use, str)}


def read_object(path: Path) -> Object:
    data = path.read_bytes()
    table, count = struct.unpack_from("<40xQ12xH", data)
    # Each is the type, flags, offset, size, and two numbers of other sections.
    sections = list(struct.iter_unpack("<4xIQ8xQQII16x", data[table : table + 64 * count]))
    result = Object()
    symbols: list[int | str] = []
    for kind, _, offset, size, strings, _ in sections:
        if kind != _SYMBOLS:
            continue
        for at, info, section in struct.iter_unpack("<IBxH16x", data[offset : offset + size]):
            at += sections[strings][2]
            name = data[at : data.index(0, at)].decode()
            symbols.append(section or name)
            if section and name:
                result.names.setdefault(section, name)
            if section and info >> 4:
                result.exports[name] = section
    for kind, _, offset, size, _, user in sections:
        if kind == _RELOCATIONS and sections[user][1] & _LOADED:
            entries = struct.iter_unpack("<12xI8x", data[offset : offset + size])
            result.uses[user].update(symbols[number] for (number,) in entries)
    return result
