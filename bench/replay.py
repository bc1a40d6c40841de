#!/usr/bin/env python3
"""Replay a ten-stop session in a real repository, against running every check at every stop.

The repository needs a committed donegate.toml whose checks pass. Its files are put back afterwards.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import time
import tomllib
from pathlib import Path

from session import Session

# Three turns only talk, one edits prose, six edit source, and one of those runs `donegate check` first.
TURNS = ("ask", "edit", "edit", "ask", "prose", "edit", "edit and check", "ask", "edit", "edit")


def every_check(repo: Path) -> float:
    """The ms of `CMD || exit 2`, where CMD is each configured command in turn."""
    checks = tomllib.loads((repo / "donegate.toml").read_text())["check"].values()
    path = f"{repo}/.venv/bin:{repo}/node_modules/.bin:{os.environ['PATH']}"
    start = time.perf_counter()
    for check in checks:
        for folder in repo.glob(check["each"]) if "each" in check else [repo / check.get("dir", ".")]:
            env = {**os.environ, "PATH": path, **check.get("env", {})}
            command = ["bash", "-eo", "pipefail", "-c", check["run"].replace("{files}", ".")]
            subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True)
    return (time.perf_counter() - start) * 1000


def replay(session: Session, source: str, comment: str, think: float, gated: bool) -> list[float]:
    waits = []
    for turn in TURNS:
        waited = session.hook("UserPromptSubmit", prompt=turn).ms if gated else 0
        if turn != "ask":
            path, mark = ("README.md", "") if turn == "prose" else (source, comment)
            text = (session.repo / path).read_text() + f"{mark} {time.time_ns()}\n".lstrip()
            if gated:
                waited += session.edit(path, text)
                time.sleep(think)
            else:
                (session.repo / path).write_text(text)
        if not gated:
            waits.append(every_check(session.repo))
            continue
        if turn == "edit and check":
            waited += session.run("check").ms
        stop = session.hook("Stop")
        if stop.code or any(word in stop.output for word in ("FAILED", "UNVERIFIED")):
            raise SystemExit(f"the stop was not green: {stop.output}")
        waits.append(waited + stop.ms)
    return waits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("repo", type=Path)
    parser.add_argument("source", help="the source file to edit, from the repository's root")
    parser.add_argument("--comment", default="#", help="how a line comment starts in it")
    parser.add_argument("--think", type=float, nargs="+", default=[0, 5], help="seconds from an edit to the stop")
    args = parser.parse_args()
    session = Session(args.binary, args.repo, dict(os.environ))
    originals = {path: (session.repo / path).read_bytes() for path in (args.source, "README.md")}
    try:
        every_check(session.repo)
        plain = sum(replay(session, args.source, args.comment, 0, gated=False))
        print(f"every check at every stop: {plain / 1000:.1f} s")
        for think in args.think:
            shutil.rmtree(session.repo / ".git/donegate/results", ignore_errors=True)
            session.hook("SessionStart", source="startup")
            session.settle()
            waits = replay(session, args.source, args.comment, think, gated=True)
            session.hook("SessionEnd")
            each = " ".join(f"{ms:.0f}" for ms in waits)
            print(f"donegate, {think:g} s to think: {sum(waits) / 1000:.1f} s, {sum(waits) / plain:.0%} (ms: {each})")
    finally:
        for path, content in originals.items():
            (session.repo / path).write_bytes(content)


if __name__ == "__main__":
    main()
