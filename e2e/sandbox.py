"""Keeps the clients under test away from the network, and from this machine's own clients and keys."""

import ctypes
import fcntl
import json
import os
import shlex
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# All that a client, a hook or a check can find on PATH, beside donegate and pytest.
TOOLS = """
    awk basename bash cat chmod cp cut date dirname echo env false find git grep head id ln ls mkdir mv node
    printf readlink rm sed sh sleep sort tail tee test touch tr true uname unshare wc which xargs
"""

_scratch = tempfile.TemporaryDirectory(prefix="donegate-e2e-", ignore_cleanup_errors=True)


def clear_environment(binary: Path, keep: str) -> None:
    """Leave this process the variable `keep`, a scratch HOME, and a PATH of TOOLS alone."""
    folder = Path(_scratch.name) / "bin"
    folder.mkdir()
    for name in TOOLS.split():
        if program := shutil.which(name):
            (folder / name).symlink_to(program)
    (folder / "donegate").symlink_to(binary.resolve(strict=True))
    (folder / "pytest").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m pytest "$@"\n')
    (folder / "pytest").chmod(0o755)
    kept = {keep: os.environ[keep], "PATH": str(folder), "HOME": _scratch.name, "LANG": "C.UTF-8"}
    os.environ.clear()
    os.environ.update(kept)


def isolate() -> None:
    """Move this process into a loopback-only network. Call before starting threads."""
    new_net, new_user = 0x40000000, 0x10000000
    uid, gid = os.getuid(), os.getgid()
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.unshare(new_net if uid == 0 else new_net | new_user) != 0:
        raise OSError(ctypes.get_errno(), "cannot create a network namespace")
    if uid != 0:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    loopback_up()


def loopback_up() -> None:
    set_flags, up = 0x8914, 0x1  # SIOCSIFFLAGS, IFF_UP
    with socket.socket() as sock:
        fcntl.ioctl(sock, set_flags, struct.pack("16sH22x", b"lo", up))


def make_repo(files: Mapping[str, str | dict[str, Any]]) -> Path:
    """Commit `files` to a new repository. Dicts become JSON; `#!` files are executable.

    Its scratch HOME is the sibling `home`. Both are removed when Python exits.
    """
    repo = Path(tempfile.mkdtemp(dir=_scratch.name)).resolve() / "project"
    repo.mkdir()
    (repo.parent / "home").mkdir()
    for name, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content, indent=2)
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)
        (repo / name).chmod(0o755 if text.startswith("#!") else 0o644)
    (repo.parent / "home/.gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.com\n")
    env = {"PATH": os.environ["PATH"], "HOME": str(repo.parent / "home")}
    for args in ("init -q -b main", "add -A", "commit -q --allow-empty -m start"):
        subprocess.run(["git", *args.split()], cwd=repo, env=env, check=True)
    return repo
