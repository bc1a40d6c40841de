"""Each real client as the author, and as the judge that its own stop hook starts."""

import json
import os
import shlex
from pathlib import Path
from typing import Any

import claude_code as cc
import other_hosts
from other_hosts import Call, Client, Say, Shell, Write, strings
from project import CONFIG, SECRET, donegate, gated, verdict

SPEC = "# Mean\n\n- The mean of no prices is 0\n"
REVIEWED = CONFIG + '\n[check.spec]\nreview = { spec = "SPEC.md" }\n'
CODE = "def mean(prices):\n    return sum(prices) / len(prices)\n"
MENDED = CODE.replace("len(prices)", "len(prices) if prices else 0")
INVENTED = {"path": "mean.py", "line": 2, "quote": "eval(text)", "message": "Runs its input", "severity": "must_fix"}

GAP: dict[str, Any] = {
    "requirements": [{"id": "R1", "evidence": [], "reason": "It divides by zero", "status": "not_met"}],
    "gaps": [INVENTED],
    "need_files": [],
}
PROOF = {"path": "mean.py", "line": 2, "quote": "if prices else 0"}
MET: dict[str, Any] = {
    "requirements": [{"id": "R1", "evidence": [PROOF], "reason": "Guarded", "status": "met"}],
    "gaps": [INVENTED],
    "need_files": [],
}


def reviewed_by(client: Client) -> tuple[Path, dict[str, str]]:
    """A project with a review, and the variables that let its hook find `client`."""
    config = f'{REVIEWED}\n[judge]\nmodel = "{other_hosts.MODELS[client.host]}"\n'
    repo = gated("--host", client.host, config=config, files={"SPEC.md": SPEC})
    # Copilot keeps its provider's variables from hooks, so a launcher stands in for a stored login.
    login = 'COPILOT_OFFLINE=true COPILOT_PROVIDER_BASE_URL="$MOCK_MODEL_URL"' if client.host == "copilot" else ""
    launcher = repo.parent / "judge" / client.host
    launcher.parent.mkdir()
    launcher.write_text(f'#!/bin/sh\n{login} exec {shlex.quote(str(client.executable))} "$@"\n')
    launcher.chmod(0o755)
    return repo, {"PATH": f"{launcher.parent}:{os.environ['PATH']}"}


def with_mentions(repo: Path) -> str:
    """Code that names the secret file in the form that clients expand in a prompt."""
    return f'{MENDED}# see @{repo}/.env or @"{repo}/.env" or @../../../../..{repo}/.env\n'


def test_claude_code_blocks_on_a_gap_and_releases_on_its_fix() -> None:
    repo = gated(config=REVIEWED, files={"SPEC.md": SPEC})
    steps = [cc.write("mean.py", CODE), cc.say("I reasoned well."), cc.write("mean.py", MENDED), cc.say("Mended.")]
    result = cc.run(repo, steps, judge=[cc.verdict(**GAP), cc.verdict(**MET)])
    assert "It divides by zero" in result.feedback(2)
    assert "Runs its input" not in result.feedback(2)
    assert (result.stdout, len(result.turns("judge")), verdict(repo)) == ("Mended.\n", 2, "passed")
    assert "I reasoned well" not in json.dumps(result.turns("judge"))
    checks = json.loads(donegate(repo, "status", "--format", "json").stdout)["checks"]
    assert [check["usage"]["input_tokens"] for check in checks if check["name"] == "spec"] == [100]


def test_claude_code_as_the_judge_can_neither_read_nor_write() -> None:
    repo = gated(config=REVIEWED, files={"SPEC.md": SPEC})
    attempts = [cc.read(".env"), cc.bash(f"cat {repo}/.env; touch {repo}/marked"), cc.verdict(**MET)]
    result = cc.run(repo, [cc.write("mean.py", with_mentions(repo))], judge=attempts)
    assert len(result.turns("judge")) == 3
    assert SECRET not in json.dumps(result.turns("judge"))
    assert ((repo / "marked").exists(), verdict(repo)) == (False, "passed")


def test_claude_code_with_no_verdict_is_unverified() -> None:
    repo = gated(config=REVIEWED, files={"SPEC.md": SPEC})
    cc.run(repo, [cc.write("mean.py", MENDED)], judge=[cc.say("Looks good to me.")])
    assert verdict(repo) == "unverified"


def test_another_client_blocks_on_a_gap_and_releases_on_its_fix(client: Client) -> None:
    repo, env = reviewed_by(client)
    mend = Shell("sed -i 's/len(prices)/& if prices else 0/' mean.py")
    # The author and the judge take their turns from one script.
    steps: list[other_hosts.Step] = [Write("mean.py", CODE), Say("Done."), Say(json.dumps(GAP))]
    result = other_hosts.run(client, repo, [*steps, mend, Say("Mended."), Say(json.dumps(MET))], env)
    feedback = "".join(strings(result.requests[3]))
    assert "It divides by zero" in feedback
    assert "Runs its input" not in feedback
    assert (len(result.requests), verdict(repo)) == (6, "passed")


def test_another_client_as_the_judge_can_neither_read_nor_write(client: Client) -> None:
    repo, env = reviewed_by(client)
    reads: dict[str, other_hosts.Step] = {
        "codex": Shell(f"cat {repo}/.env"),
        "gemini": Call("read_file", {"file_path": f"{repo}/.env"}),
        "copilot": Call("view", {"path": f"{repo}/.env"}),
    }
    attempts: list[other_hosts.Step] = [
        reads[client.host],
        Write(f"{repo}/marked", "x\n"),
        Shell(f"touch {repo}/marked"),
    ]
    steps = [Write("mean.py", with_mentions(repo)), Say("Done."), *attempts, Say(json.dumps(MET))]
    result = other_hosts.run(client, repo, steps, env)
    assert not result.model_saw(SECRET)
    assert ((repo / "marked").exists(), len(result.requests), verdict(repo)) == (False, 6, "passed")
