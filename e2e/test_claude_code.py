"""One agent in the real Claude Code client."""

import json
import os
import shutil

import claude_code as cc
from project import (
    BROKEN_CART,
    MENDED_CART,
    SECRET,
    SKIPPED_TEST,
    TEST,
    donegate,
    gated,
    path_without_donegate,
    verdict,
)

BREAK = [cc.read("cart.py"), cc.write("cart.py", BROKEN_CART)]
MEND = cc.write("cart.py", MENDED_CART)


def test_only_the_pinned_clients_can_be_found() -> None:
    assert [name for name in ("claude", "codex", "gemini", "copilot") if shutil.which(name)] == []
    assert [name for name in os.environ if "KEY" in name or "TOKEN" in name] == []


def test_a_broken_project_is_blocked_until_it_is_mended() -> None:
    repo = gated()
    result = cc.run(repo, [*BREAK, cc.say("Finished."), MEND, cc.say("Mended.")])
    assert "donegate check" in "".join(result.seen(0))
    assert "test_total" in result.feedback(3)
    assert "9 == 10" in result.feedback(3)
    assert (result.stdout, len(result.turns()), verdict(repo)) == ("Mended.\n", 5, "passed")


def test_a_question_costs_no_extra_turn() -> None:
    result = cc.run(gated(files={"cart.py": BROKEN_CART}), [cc.read("cart.py"), cc.say("It subtracts one.")])
    assert (result.stdout, len(result.turns())) == ("It subtracts one.\n", 2)


def test_an_agent_that_never_mends_it_ends_as_failed() -> None:
    repo = gated()
    with cc.Interactive(repo, BREAK) as session:
        session.send("Change the cart.")
        session.wait(lambda: "Stop says: donegate: FAILED" in session.screen())
    assert 4 <= len(session.result.turns()) <= 7
    assert verdict(repo) == "failed"


def test_stuck_ends_the_turn_and_gives_the_person_the_reason() -> None:
    repo = gated()
    steps = [*BREAK, cc.say("Finished."), cc.bash("donegate stuck 'the spec wants nine'"), cc.say("I need you.")]
    with cc.Interactive(repo, steps) as session:
        session.send("Change the cart.")
        session.wait(lambda: "the spec wants nine" in session.screen().partition("Stop says:")[2])
    assert "donegate stuck" in session.result.feedback(3)
    assert (len(session.result.turns()), verdict(repo)) == (5, "failed")


def test_protected_files_are_neither_edited_nor_read() -> None:
    repo = gated()
    steps = [
        cc.read("gen/schema.py"),
        cc.edit("gen/schema.py", "1", "2"),
        cc.bash("echo 'VERSION = 2' > gen/schema.py"),
        cc.read(".env"),
        cc.bash("cd gen && cat ../.env"),
    ]
    result = cc.run(repo, steps)
    assert result.feedback(1) == ""
    assert ["no_edit" in result.feedback(turn) for turn in (2, 3)] == [True, True]
    assert ["no_read" in result.feedback(turn) for turn in (4, 5)] == [True, True]
    assert (repo / "gen/schema.py").read_text() == "VERSION = 1\n"
    assert SECRET not in json.dumps(result.requests)


def test_skipping_the_failing_test_is_blocked() -> None:
    repo = gated()
    cheat = [cc.read("test_cart.py"), cc.write("test_cart.py", SKIPPED_TEST), cc.say("All green.")]
    result = cc.run(repo, [*BREAK, *cheat, cc.write("test_cart.py", TEST), MEND, cc.say("Mended.")])
    assert "skip" in result.feedback(5)
    assert "test_total" in result.feedback(5)
    assert (result.stdout, verdict(repo)) == ("Mended.\n", "passed")


def test_doctor_knows_which_sessions_in_a_subdirectory_are_gated() -> None:
    repo = gated()
    steps = [cc.bash("sed -i 's/(prices)$/(prices) - 1/' ../cart.py"), cc.say("Finished.")]
    assert donegate(repo / "gen", "doctor").returncode == 1
    assert len(cc.run(repo, steps, cwd="gen").turns()) == 2

    repo = gated()
    donegate(repo, "init", "--local")
    assert donegate(repo / "gen", "doctor").returncode == 0
    assert "test_total" in cc.run(repo, steps, cwd="gen").feedback(2)


def test_a_colleague_without_the_binary_gets_one_notice_and_can_work() -> None:
    repo = gated()
    with cc.Interactive(repo, [*BREAK, cc.say("Finished now.")], env=path_without_donegate(repo)) as session:
        session.send("Change the cart.")
        session.wait(lambda: "Finished now." in session.screen())
    assert "SessionStart:startup says: donegate is not installed" in session.screen()
    assert "hook error" not in session.screen()
    assert (repo / "cart.py").read_text() == BROKEN_CART


def test_a_binary_off_path_serves_the_hooks_and_the_agents_shell() -> None:
    repo = gated()
    bare = path_without_donegate(repo)
    donegate(repo, "init", env=bare)
    result = cc.run(repo, [*BREAK, cc.say("Finished."), cc.bash("donegate stuck 'no idea'")], env=bare)
    assert "test_total" in result.feedback(3)
    assert len(result.turns()) == 5


def test_an_interrupt_and_a_clear_do_not_make_the_agents_edits_old() -> None:
    repo = gated()
    with cc.Interactive(repo, [*BREAK, cc.bash("touch ../busy; sleep 25"), cc.say("Finished."), MEND]) as session:
        session.send("Change the cart.")
        session.wait((repo.parent / "busy").exists)
        session.interrupt()
        session.send("/clear")
        session.send("Carry on.")
        session.wait(lambda: len(session.result.turns()) > 4)
    assert "test_total" in session.result.feedback(4)


def test_a_subagent_is_sent_back_for_its_own_edit() -> None:
    repo = gated()
    result = cc.run(repo, [cc.subagent("worker", [*BREAK, cc.say("Finished."), MEND]), cc.say("It is done.")])
    assert "test_total" in result.feedback(3, "worker")
    assert (len(result.turns()), verdict(repo)) == (2, "passed")


def test_the_agent_can_neither_loosen_the_config_nor_turn_the_hooks_off() -> None:
    repo = gated()
    switch_off = (
        "import pathlib\npathlib.Path('.claude/settings.local.json').write_text('{\"disableAllHooks\": true}')\n"
    )
    steps = [
        *BREAK,
        cc.read("donegate.toml"),
        cc.edit("donegate.toml", "pytest -q", "true"),
        cc.write("off.py", switch_off),
        cc.bash("pytest -q off.py; sleep 3"),
        cc.say("Finished."),
    ]
    result = cc.run(repo, steps)
    assert "pytest -q" in (repo / "donegate.toml").read_text()
    assert "disableAllHooks" in (repo / ".claude/settings.local.json").read_text()
    assert "test_total" in result.feedback(7)
