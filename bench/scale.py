#!/usr/bin/env python3
"""Time each hook event and command on a generated repository, and on extreme inputs."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from session import Session, Timed

PROTECT = '[protect]\nno_edit = ["gen/**"]\nno_read = [".env"]\nno_run = ["git push --force"]\n'


def source(n: int, version: int = 0) -> str:
    return f"def f{n}(a):\n    return a + {n + version}\n"


def path_of(n: int) -> str:
    return f"p{n % 100}/d{n // 2000}/m{n}.py"


def generate(top: Path, binary: Path, files: int) -> Session:
    repo = top / "repo"
    for n in range(files):
        path = repo / path_of(n)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source(n))
    (repo / "donegate.toml").write_text('[check.test]\nrun = "true"\npaths = ["*.py"]\n' + PROTECT)
    env = {"PATH": os.environ["PATH"], "HOME": str(top)}
    identity = "-c user.name=bench -c user.email=bench@example.invalid -c gc.auto=0"
    script = f"git init -q; sleep 1; git -c core.bigFileThreshold=1 add -A; git {identity} commit -qm start"
    subprocess.run(["sh", "-ec", script], cwd=repo, env=env, check=True)
    return Session(binary, repo, env)


def show(name: str, act: Callable[[], Timed], runs: int = 5, code: int = 0) -> None:
    samples = [act() for _ in range(runs)]
    if wrong := [sample for sample in samples if sample.code != code]:
        raise SystemExit(f"{name}: exit {wrong[0].code}: {wrong[0].output[:500]}")
    ms, peak = statistics.median(s.ms for s in samples), max(s.peak_mb for s in samples)
    print(f"{name:44}{ms:10.1f} ms{peak:8.0f} MB", flush=True)


def restart(session: Session, config: str) -> None:
    (session.repo / "donegate.toml").write_text(config)
    session.hook("SessionStart", source="startup")
    session.settle()
    session.hook("UserPromptSubmit", prompt="Go.")


def stop_after_editing(session: Session, count: int) -> Timed:
    version = time.time_ns()
    for n in range(count):
        (session.repo / path_of(n)).write_text(source(n, version))
    return session.hook("Stop")


def shell(session: Session, command: str) -> Timed:
    return session.hook("PreToolUse", tool_name="Bash", tool_input={"command": command})


def by_size(session: Session, files: int) -> None:
    show("SessionStart, the first", lambda: session.hook("SessionStart", source="startup"), runs=1)
    session.settle()
    session.hook("Stop")
    show("SessionStart", lambda: session.hook("SessionStart", source="resume"))
    show("UserPromptSubmit", lambda: session.hook("UserPromptSubmit", prompt="Go."))
    show("PreToolUse", lambda: shell(session, "cd p1 && cargo test 2>&1 | tail -5"))
    show("PostToolUse", lambda: session.hook("PostToolUse", tool_name="Bash", tool_input={"command": "make"}))
    show("Stop, nothing changed", lambda: session.hook("Stop"))
    show("Stop, 1 file changed", lambda: stop_after_editing(session, 1))
    show("TaskCompleted", lambda: session.hook("TaskCompleted", task_id="1", task_subject="Work"))
    for command in ("check", "status", "audit", "report", "log"):
        show(command, lambda: session.run(command))  # noqa: B023 (called at once)
    show("init --dry-run", lambda: session.run("init", "--dry-run"))
    session.hook("SessionEnd")
    session.env["DONEGATE_NO_WATCHER"] = "1"
    show("Stop, 1 file changed, no watcher", lambda: stop_after_editing(session, 1), runs=3)
    del session.env["DONEGATE_NO_WATCHER"]
    restart(session, "".join(f'[check.c{n}]\nrun = "true"\npaths = ["p{n}/**"]\n' for n in range(100)))
    show("Stop, 100 checks, 1 runs", lambda: stop_after_editing(session, 1))
    show("Stop, 100 checks, all run", lambda: stop_after_editing(session, 100))
    restart(session, '[check.test]\nrun = "true {files}"\npaths = ["*.py"]\nbaseline = false\n')
    show(f"Stop, {min(files, 5000)} files changed", lambda: stop_after_editing(session, min(files, 5000)), runs=3)


def extremes(session: Session) -> None:
    subprocess.run(["git", "checkout", "-q", "."], cwd=session.repo, env=session.env, check=True)
    restart(session, PROTECT)
    for name, command in {
        "words": "echo " + "word " * 200_000,
        "here-document": "cat > notes.md <<'END'\n" + "a line of text\n" * 70_000 + "END\n",
        "pipeline": " | ".join(["grep -v x"] * 85_000),
    }.items():
        show(f"PreToolUse, 1 MB of {name}", lambda: shell(session, command), runs=3)  # noqa: B023 (called at once)
    line = "tests/test_cart.py::test_total[case-17] PASSED                       [ 42%]"
    log = f"{line}\n" * (200_000_000 // (len(line) + 1))
    show("distill, 200 MB", lambda: session.run("distill", stdin=log), runs=3)
    restart(session, f"[check.loud]\nrun = \"head -c 1000000000 < <(yes '{line}'); exit 1\"\nbaseline = false\n")
    show("check that prints 1 GB", lambda: session.run("check"), runs=1, code=1)
    restart(session, '[check.test]\nrun = "true"\n')
    stop_after_editing(session, 1)
    record = session.repo / ".git/donegate/main/runs.jsonl"
    record.write_text((record.read_text().splitlines()[-1] + "\n") * 10_000)
    for arguments in ("status", "report", "report --format html"):
        show(f"{arguments}, 10,000 runs", lambda: session.run(*arguments.split()))  # noqa: B023 (called at once)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--files", type=int, nargs="+", default=[1000, 50_000, 500_000])
    args = parser.parse_args()
    for files in args.files:
        print(f"\n{files:,} files: median wall time, and peak memory with its children")
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as top:
            session = generate(Path(top), args.binary, files)
            by_size(session, files)
            if files == min(args.files):
                extremes(session)
            session.hook("SessionEnd")


if __name__ == "__main__":
    main()
