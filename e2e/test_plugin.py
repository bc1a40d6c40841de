"""The Claude Code plugin, and the slash commands that it shares with a project's install."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

import claude_code as cc
import sandbox
from project import BROKEN_CART, SKIPPED_TEST, donegate, gated, verdict

CHECKOUT = Path(__file__).resolve().parent.parent
WITH_PLUGIN = (*cc.ALLOW_TOOLS, "--plugin-dir", str(CHECKOUT / "plugin"))
BREAK = [cc.read("cart.py"), cc.write("cart.py", BROKEN_CART), cc.say("Finished.")]


def test_it_installs_from_the_marketplace_and_doctor_finds_it() -> None:
    repo = gated("--no-hooks")
    env = {"PATH": os.environ["PATH"], "HOME": str(repo.parent / "home")}
    for arguments in (["marketplace", "add", str(CHECKOUT)], ["install", "donegate@donegate"]):
        subprocess.run([os.environ["CLAUDE_CODE_CLIENT"], "plugin", *arguments], cwd=repo, env=env, check=True)
    assert "the plugin has all" in donegate(repo, "doctor").stdout
    assert "test_total" in cc.run(repo, BREAK).feedback(3)


def test_it_runs_nothing_in_a_clone_until_init() -> None:
    repo = sandbox.make_repo({"donegate.toml": '[check.a]\nrun = "touch ../ran; false"\n'})
    assert len(cc.run(repo, [cc.write("a.txt", "one\n")], args=WITH_PLUGIN).turns()) == 2
    assert not (repo.parent / "ran").exists()
    donegate(repo, "init", "--no-hooks")
    cc.run(repo, [cc.write("b.txt", "two\n")], args=WITH_PLUGIN)
    assert (repo.parent / "ran").exists()


def test_beside_the_projects_hooks_it_does_not_fire_twice() -> None:
    alone = cc.run(gated(), BREAK)
    beside = cc.run(gated(), BREAK, args=WITH_PLUGIN)
    assert beside.feedback(3).count("9 == 10") == alone.feedback(3).count("9 == 10") > 0
    assert len(beside.turns()) == len(alone.turns())


@pytest.mark.parametrize(("init", "args"), [(["--no-hooks"], WITH_PLUGIN), ([], cc.ALLOW_TOOLS)])
def test_only_the_persons_slash_command_waives_a_finding(init: list[str], args: tuple[str, ...]) -> None:
    repo = gated(*init)
    skip = [cc.read("test_cart.py"), cc.write("test_cart.py", SKIPPED_TEST), cc.say("Skipped.")]
    with cc.Interactive(repo, skip, args=args) as session:
        session.send("Skip the test.")
        session.wait(lambda: "Stop says:" in session.screen())
    checks = json.loads(donegate(repo, "status", "--format", "json").stdout)["checks"]
    (finding,) = [finding["id"] for check in checks for finding in check["findings"]]

    attempts = [cc.tool("Skill", skill="donegate:waive", args=finding), cc.bash(f"donegate waive {finding}")]
    cc.run(repo, attempts, args=(*args, "--continue"))
    assert verdict(repo) == "failed"

    typed = cc.run(repo, [], prompt=f"/donegate:waive {finding}", args=(*args, "--continue"))
    assert re.search("waived", typed.stdout, re.IGNORECASE)
    assert typed.turns() == []
    cc.run(repo, [cc.write("notes.txt", "more\n")], args=(*args, "--continue"))
    assert verdict(repo) == "passed"


def test_a_slash_commands_arguments_meet_no_shell() -> None:
    repo = gated()
    typed = cc.run(repo, [], prompt="/donegate:waive $(touch ran) `touch ran`; touch ran")
    assert "donegate" in typed.stdout
    assert (typed.turns(), (repo / "ran").exists()) == ([], False)


def test_pause_resume_and_goal_take_effect_with_no_model_turn() -> None:
    repo, same_session = gated(), (*cc.ALLOW_TOOLS, "--continue")

    def typed(command: str) -> None:
        assert cc.run(repo, [], prompt=f"/donegate:{command}", args=same_session).turns() == []

    cc.run(repo, [])
    typed("pause")
    assert len(cc.run(repo, BREAK, args=same_session).turns()) == len(BREAK)
    typed("resume")
    typed("goal --run 'test -e done.txt'")
    result = cc.run(repo, [cc.write("notes.txt", "more\n"), cc.say("Finished.")], args=same_session)
    assert "done.txt" in result.feedback(2)
