"""Agent teams in the real Claude Code client, all in one work tree."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import claude_code as cc
from project import BROKEN_CART, CONFIG, MENDED_CART, gated

REVIEW_BOARD = '\n[check.review-report]\nagents = ["reviewer"]\nsections = ["Findings", "Severity"]\n'


def after(name: str) -> cc.Step:
    """Wait for a teammate to `signal`, so that the order of a scenario is fixed."""
    return cc.bash(f"until test -e ../{name}; do sleep 0.1; done")


def signal(name: str) -> cc.Step:
    return cc.bash(f"touch ../{name}")


def claim(task: str, name: str) -> cc.Step:
    return cc.task_update(task, "in_progress", owner=name)


def task_status(repo: Path, task: str) -> str:
    (file,) = (repo.parent / "home/.claude/tasks").glob(f"*/{task}.json")
    return str(json.loads(file.read_text())["status"])


def all_feedback(result: cc.Result, lane: str) -> str:
    return "\n".join(result.feedback(turn, lane) for turn in range(1, len(result.turns(lane))))


def test_in_a_team_of_three_each_answers_for_its_own_work() -> None:
    repo = gated(config=CONFIG + REVIEW_BOARD)
    backend = [
        claim("1", "backend"),
        cc.read("cart.py"),
        cc.write("cart.py", BROKEN_CART),
        cc.task_update("1"),
        signal("broken"),
        after("documented"),
        cc.write("cart.py", MENDED_CART),
        cc.task_update("1"),
        signal("mended"),
    ]
    writer = [after("broken"), claim("2", "writer"), cc.write("README.md", "A cart.\n"), cc.task_update("2")]
    reviewer = [after("mended"), cc.say("## Findings\nNone."), cc.say("## Findings\nNone.\n## Severity\nLow.")]
    lead = [
        cc.task_create("Change the cart"),
        cc.task_create("Describe the cart"),
        cc.teammate("backend", backend),
        cc.teammate("writer", [*writer, signal("documented")]),
        cc.teammate("reviewer", reviewer),
    ]
    with cc.Interactive(repo, lead) as session:
        result = session.result
        session.send("Start a team.")
        session.wait(lambda: "Severity\\\\nLow." in json.dumps(result.turns()[-1:]), timeout=120)
        assert [task_status(repo, task) for task in "12"] == ["completed", "completed"]
    assert "test_total" in result.feedback(4, "backend")
    assert "donegate:" not in all_feedback(result, "writer")
    assert "Severity" in result.feedback(2, "reviewer")
    assert len(result.turns("reviewer")) == 3
    assert "test_total" not in all_feedback(result, "reviewer") + all_feedback(result, "main")


def test_a_teammate_that_cannot_mend_its_task_leaves_it_open_and_the_lead_is_told() -> None:
    repo = gated()
    alice = [claim("1", "alice"), cc.read("cart.py"), cc.write("cart.py", BROKEN_CART), *[cc.task_update("1")] * 30]
    with cc.Interactive(repo, [cc.task_create("Change the cart"), cc.teammate("alice", alice)]) as session:
        result = session.result
        session.send("Start a team.")
        session.wait(lambda: re.search("alice.*Change the cart", all_feedback(result, "main")), timeout=120)
        session.wait(lambda: "donegate: FAILED" in session.screen(), timeout=120)
        assert task_status(repo, "1") == "in_progress"
    assert len(result.turns("alice")) < 20


def test_a_teammates_turn_end_brings_one_message() -> None:
    repo = gated()
    alice = [claim("1", "alice"), cc.read("cart.py"), cc.write("cart.py", BROKEN_CART), cc.say("Finished.")]
    lead = [cc.task_create("Change the cart"), cc.teammate("alice", [*alice, cc.write("cart.py", MENDED_CART)])]
    with cc.Interactive(repo, lead) as session:
        session.send("Start a team.")
        session.wait(lambda: len(session.result.turns("alice")) > 5)
    feedback = session.result.feedback(4, "alice")
    assert "test_total" in feedback
    assert len(re.findall(r"\w+ hook feedback", feedback)) == 1


def test_a_teammates_plan_is_held_to_its_sections_before_approval() -> None:
    config = CONFIG + '\n[check.plan]\non = ["plan"]\nsections = ["Risks", "Rollback"]\n'
    repo = gated(config=config)
    # Auto mode needs the vendor's server, so the client uses its ordinary permission rules.
    settings = {"plansDirectory": "plans", "useAutoModeDuringPlan": False}
    (repo / ".claude/settings.local.json").write_text(json.dumps(settings))

    def planner() -> Iterator[cc.Step]:
        yield cc.tool("ExitPlanMode")  # The error names the file that the plan goes in.
        (path,) = re.findall(r"/\S+/plans/[\w-]+\.md", "".join(session.result.seen(1, "planner")))[:1]
        for plan in ("## Risks\nFew.\n", "## Risks\nFew.\n## Rollback\nRevert it.\n"):
            yield cc.write(path, plan)
            yield cc.tool("ExitPlanMode")

    with cc.Interactive(repo, [cc.teammate("planner", planner())], args=["--permission-mode", "plan"]) as session:
        session.send("Plan it.")
        session.wait(lambda: len(session.result.turns("planner")) > 5)
    assert "Rollback" in session.result.feedback(3, "planner")
    assert session.result.feedback(5, "planner") == ""
