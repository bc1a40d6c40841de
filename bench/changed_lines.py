#!/usr/bin/env python3
"""Compare changed-line coverage with diff-cover's, in figures and in time, on a real repository's last commits.

The repository needs a Cobertura report of its HEAD at coverage.xml, and no donegate.toml. diff-cover must be on PATH.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

RUNS = 15
# The tests' pass is cached, with the report that they wrote. The coverage check is worked out anew each time.
CONFIG = """
[check.test]
run = "cp {saved} coverage.xml"

[check.coverage]
needs = ["test"]
paths = {paths}
coverage = {{ report = "coverage.xml", changed_lines = 100 }}
cache = false
"""


def timed(command: list[str], repo: Path) -> tuple[float, str]:
    start = time.perf_counter()
    output = subprocess.run(command, cwd=repo, capture_output=True, text=True, check=False).stdout
    return (time.perf_counter() - start) * 1000, output


def number(pattern: str, output: str, group: int = 1) -> int:
    found = re.search(pattern, output)
    return int(found[group]) if found else 0


def compare(binary: Path, repo: Path, commits: int) -> None:
    base = f"HEAD~{commits}"
    ours = [str(binary), "check", "coverage", "--base", base, "--format", "json"]
    theirs = ["diff-cover", "coverage.xml", "--compare-branch", base]
    rounds = [(timed(ours, repo), timed(theirs, repo)) for _ in range(RUNS)]
    our_ms, their_ms = (statistics.median(ms for ms, _ in side) for side in zip(*rounds, strict=True))
    (_, our_output), (_, their_output) = rounds[-1]
    covered, lines = (number(r"changed lines \((\d+) of (\d+)\)", our_output, group) for group in (1, 2))
    total, missing = (number(rf"{label}: +(\d+)", their_output) for label in ("Total", "Missing"))
    print(
        f"{commits:4} commits: donegate {covered}/{lines} in {our_ms:.1f} ms, "
        f"diff-cover {total - missing}/{total} in {their_ms:.0f} ms, {their_ms / our_ms:.1f} times"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("repo", type=Path)
    parser.add_argument("package", help="the folder that the report measures")
    parser.add_argument("--commits", type=int, nargs="+", default=[5, 10, 20, 40])
    args = parser.parse_args()
    config = args.repo / "donegate.toml"
    with tempfile.TemporaryDirectory() as scratch:
        saved = shutil.copy(args.repo / "coverage.xml", scratch)
        with config.open("x") as file:
            file.write(CONFIG.format(saved=saved, paths=json.dumps([f"/{args.package}/"])))
        try:
            for commits in args.commits:
                compare(args.binary.resolve(), args.repo, commits)
        finally:
            config.unlink()


if __name__ == "__main__":
    main()
