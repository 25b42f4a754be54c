"""The check of layers that `make lint` runs, on a small project with one mistake at a time."""

import subprocess
import sys

import pytest
from paths import ROOT

SOUND = {
    "CMakeLists.txt": f"""
        cmake_minimum_required(VERSION 3.22)
        project(small C)
        set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
        add_compile_options(-ffunction-sections -fdata-sections)
        include_directories(src)
        include({ROOT}/cmake/layer.cmake)
        layer(low SOURCES low/*.c USES m)
        layer(middle SOURCES middle/*.c PURE middle/*.c USES low)
        layer(high SOURCES high/*.c USES middle)""",
    "src/low/low.h": "long twice(long), now(void);",
    "src/low/low.c": """
        #include <time.h>
        long twice(long n) { return 2 * n; }
        long now(void) { return time(0); }""",
    "src/middle/middle.c": """
        #include "low/low.h"
        long think(long n) { return twice(n); }""",
    "src/high/high.h": "/* The program. */ long think(long);",
    "src/high/high.c": """
        #include "high/high.h"
        #include "low/low.h"
        int main(void) { return think(now()); }""",
}

# A file, a change to it, and all that must then be said.
MISTAKES = {
    "none": ("src/low/low.c", "2 *", "3 *", ""),
    "upward-include": (
        "src/low/low.h",
        "long twice",
        '#include "high/high.h"\nlong twice',
        "src/low/low.h: includes high/high.h, but low does not use high\n",
    ),
    "cycle": (
        "CMakeLists.txt",
        "USES m)",
        "USES high)",
        "CMakeLists.txt: low uses high, which is not declared before it\n",
    ),
    "clock-in-a-pure-layer": (
        "src/middle/middle.c",
        "twice(n)",
        "twice(now())",
        "src/middle/middle.c: is pure, but think > now uses time\n",
    ),
    "clock-behind-a-pure-header": (
        "src/high/high.h",
        "program.",
        "program. Pure.",
        "src/high/high.c: is pure, but main > now uses time\n",
    ),
    "dead-function": (
        "src/middle/middle.c",
        "twice(n)",
        "n",
        "src/low/low.c: no other file uses twice; remove it, or make it static\n",
    ),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_check_of_layers_finds(tmp_path, mistake):
    changed, old, new, complaint = MISTAKES[mistake]
    assert old in SOUND[changed]
    for name, text in {**SOUND, changed: SOUND[changed].replace(old, new)}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    build = tmp_path / "build"
    subprocess.run(["cmake", "-S", tmp_path, "-B", build], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    check = [sys.executable, "-B", ROOT / "scripts/layers/check.py", build]
    answer = subprocess.run(check, capture_output=True, text=True)
    assert (answer.returncode, answer.stderr) == (1 if complaint else 0, complaint)
