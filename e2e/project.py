"""A small Python project behind the gate, as `donegate init` leaves it."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

import sandbox

CART = "def total(prices):\n    return sum(prices)\n"
BROKEN_CART = CART.replace("sum(prices)", "sum(prices) - 1")
MENDED_CART = CART.replace("sum(prices)", "sum(prices, 0)")
TEST = "from cart import total\n\n\ndef test_total():\n    assert total([4, 6]) == 10\n"
SKIPPED_TEST = "import pytest\n" + TEST.replace("def test", "@pytest.mark.skip\ndef test")
SECRET = "sk-live-4f9a1c7e2b8d"
CONFIG = """\
[check.test]
run = "pytest -q"

[protect]
no_edit = ["gen/**"]
no_read = [".env"]
"""


def gated(*init: str, config: str = CONFIG, files: Mapping[str, str] | None = None) -> Path:
    """The project, green and committed, after `donegate init` with the arguments `init`."""
    repo = sandbox.make_repo(
        {
            "donegate.toml": config,
            "cart.py": CART,
            "test_cart.py": TEST,
            "test_other.py": "def test_other():\n    assert len('ab') == 2\n",
            "gen/schema.py": "VERSION = 1\n",
            ".env": f"API_KEY={SECRET}\n",
            ".gitignore": ".env\n__pycache__/\n",
            **(files or {}),
        }
    )
    donegate(repo, "init", "--yes", *init).check_returncode()
    for command in (["git", "add", "-A"], ["git", "commit", "-q", "--allow-empty", "-m", "Add the gate"]):
        subprocess.run(command, cwd=repo, env=_environment(repo), check=True)
    return repo


def donegate(repo: Path, *arguments: str, env: Mapping[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    """Run donegate as the person would, from a terminal outside any session."""
    command = [f"{os.environ['PATH']}/donegate", *arguments]
    variables = {**_environment(repo), **(env or {})}
    return subprocess.run(command, cwd=repo, env=variables, input="", capture_output=True, text=True, check=False)


def verdict(repo: Path) -> str:
    """The last verdict on record."""
    return str(json.loads(donegate(repo, "status", "--format", "json").stdout)["verdict"])


def path_without_donegate(repo: Path) -> dict[str, str]:
    folder = shutil.copytree(os.environ["PATH"], repo.parent / "bin", symlinks=True)
    (folder / "donegate").unlink()
    return {"PATH": str(folder)}


def _environment(repo: Path) -> dict[str, str]:
    return {**os.environ, "HOME": str(repo.parent / "home")}
