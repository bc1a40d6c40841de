"""A scratch home, and donegate's hook driven as Claude Code drives it. Shared by the benchmarks."""

from __future__ import annotations

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Timed:
    ms: float
    peak_mb: float
    code: int
    output: str


class Session:
    def __init__(self, binary: Path, repo: Path, env: dict[str, str]) -> None:
        self.binary, self.repo, self.env = binary.resolve(), repo.resolve(), env

    def run(self, *arguments: str, stdin: str = "") -> Timed:
        start = time.perf_counter()
        # A child of this process would inherit its size as a peak, so a small one measures.
        child = subprocess.run(
            ["/usr/bin/time", "-f", "\n%M", self.binary, *arguments],
            input=stdin,
            cwd=self.repo,
            env=self.env,
            capture_output=True,
            text=True,
            check=False,
        )
        ms = (time.perf_counter() - start) * 1000
        return Timed(ms, int(child.stderr.split()[-1]) / 1024, child.returncode, child.stdout)

    def hook(self, event: str, **fields: object) -> Timed:
        payload = {"session_id": "bench", "hook_event_name": event, "cwd": str(self.repo), **fields}
        return self.run("hook", stdin=json.dumps(payload))

    def edit(self, path: str, text: str) -> float:
        """Write a file between the two tool events, and return the ms that they took."""
        call = {
            "tool_name": "Write",
            "tool_input": {"file_path": path, "content": text},
            "tool_use_id": os.urandom(8).hex(),
        }
        before = self.hook("PreToolUse", **call)
        (self.repo / path).write_text(text)
        return before.ms + self.hook("PostToolUse", **call).ms

    def settle(self) -> None:
        """Wait until no check runs in the background."""
        lock = self.repo / ".git/donegate/main/background.lock"
        if lock.exists():
            subprocess.run(["flock", "-s", lock, "true"], check=True)
