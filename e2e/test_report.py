"""The report of a real session with two blocks, a waiver and a screenshot, shown in real Chromium."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import claude_code as cc
from project import BROKEN_CART, MENDED_CART, donegate, gated

CONFIG = """\
[check.test]
run = "pytest -q"

[check.cart-page]
paths = ["site/**"]
screenshot = { url = "http://127.0.0.1:8123", serve = "serve site", mockup = "design/cart.png", viewport = "420x200" }

[check.migrations]
paths = ["db/**"]
run = "sh db/verify.sh"
"""
PAGE = """<body style="font: 20px sans-serif; margin: 24px"><h2 style="margin: 0">Your cart</h2><p>2 items, $10</p>
<span style="background: #1d5fc2; color: white; padding: 10px 24px; border-radius: 6px">Check out</span>"""
RATES = "def test_live_rates():\n    assert round(1.084, 2) == 1.08\n"
SKIPPED_RATES = 'import pytest\n\n\n@pytest.mark.skip(reason="needs the network")\n' + RATES


def tools_on_path(repo: Path) -> dict[str, str]:
    """A PATH that also has `chromium`, and `serve FOLDER`."""
    chromium = shutil.which("chromium", path=os.defpath) or shutil.which("google-chrome", path=os.defpath)
    assert chromium, "install Chromium"
    folder = shutil.copytree(os.environ["PATH"], repo.parent / "bin", symlinks=True)
    scripts = {
        "chromium": f'PATH={os.defpath} exec {chromium} "$@"',
        "serve": f'exec {shlex.quote(sys.executable)} -m http.server -b 127.0.0.1 -d "$1" 8123',
    }
    for name, script in scripts.items():
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return {"PATH": str(folder)}


def text_in_browser(page: Path, env: dict[str, str]) -> str:
    """The page's text, once Chromium has parsed it. Leaves a picture of it beside the file."""
    browser = [f"{env['PATH']}/chromium", "--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1200,900"]
    command = [*browser, f"--screenshot={page.with_suffix('.png')}", "--dump-dom", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return " ".join(re.sub(r"<[^>]*>", " ", dom.partition("<body>")[2]).split())


def test_the_report_tells_what_is_proven_and_what_is_not(tmp_path: Path) -> None:
    repo = gated(config=CONFIG, files={"site/index.html": PAGE, "test_rates.py": RATES, "db/verify.sh": "true\n"})
    env = tools_on_path(repo)
    donegate(repo, "check", "cart-page", "--accept", env=env).check_returncode()
    for command in (["git", "add", "-A"], ["git", "commit", "-q", "-m", "Add the mockup"]):
        subprocess.run(command, cwd=repo, env={**env, "HOME": str(repo.parent / "home")}, check=True)

    steps = [
        *(cc.read(path) for path in ("cart.py", "site/index.html", "test_rates.py")),
        cc.write("cart.py", BROKEN_CART),
        cc.write("site/index.html", PAGE.replace("#1d5fc2", "#c0262d")),
        cc.say("Finished."),
        cc.write("cart.py", MENDED_CART),
        cc.write("site/index.html", "<title>Cart</title>" + PAGE),
        cc.write("test_rates.py", SKIPPED_RATES),
        cc.say("Mended."),
        cc.say("All tests pass."),
    ]
    cc.run(repo, steps, env=env, timeout=300)
    status = donegate(repo, "status", "--format", "json")
    assert status.returncode == 1
    [skip] = [finding for check in json.loads(status.stdout)["checks"] for finding in check["findings"]]
    donegate(repo, "waive", skip["id"]).check_returncode()
    cc.run(repo, [cc.bash("echo '# Prices are in dollars.' >> cart.py")], args=[*cc.ALLOW_TOOLS, "--continue"], env=env)

    page = tmp_path / "report.html"
    page.write_text(donegate(repo, "report", "--format", "html").stdout)
    assert page.read_text().count("data:image/png") == 2
    top, _, rest = text_in_browser(page, env).partition(" Checks ")
    proven, _, unproven = top.partition("Not proven")
    assert proven.startswith("PASSED")
    assert "test 2 tests passed" in proven
    assert "cart-page the page matches its mockup" in proven
    assert "test 1 test skipped" in unproven
    assert "migrations not run" in unproven
    assert "Waived test_rates.py" in unproven
    assert rest.count("Stop: sent back") == 2
    assert "Mended by changes to cart.py" in rest
    assert "Waived by the person" in rest
    assert 'The agent said "All tests pass."' in rest
