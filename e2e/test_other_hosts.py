"""The real Codex, Gemini and Copilot clients."""

import pytest

from other_hosts import Call, Client, Result, Say, Shell, Step, Write, run, strings
from project import donegate, gated, path_without_donegate, verdict

BREAK = Shell("sed -i 's/(prices)$/(prices) - 1/' cart.py")
MEND = Shell("sed -i 's/ - 1/ + 0/' cart.py")


def times_told(result: Result, text: str) -> int:
    """How many texts in the conversation, as the model last saw it, hold `text`."""
    return sum(text in string for string in strings(result.requests[-1]))


def test_a_protected_write_is_refused(client: Client) -> None:
    repo = gated("--host", client.host)
    result = run(
        client, repo, [Write("gen/new.py", "x = 1\n"), Shell("touch gen/other.py"), Write("notes.txt", "ok\n")]
    )
    assert sorted(path.name for path in (repo / "gen").iterdir()) == ["schema.py"]
    assert (repo / "notes.txt").exists()
    assert times_told(result, "no_edit") >= 2


def test_a_stop_is_blocked_then_released(client: Client) -> None:
    repo = gated("--host", client.host)
    assert donegate(repo, "doctor").returncode == 0
    result = run(client, repo, [BREAK, Say("Finished."), MEND, Say("Mended.")])
    assert result.model_saw("donegate check")
    assert times_told(result, "9 == 10") == 1
    assert (result.exit_code, len(result.requests), verdict(repo)) == (0, 4, "passed")


def test_a_hopeless_loop_is_ended(client: Client) -> None:
    repo = gated("--host", client.host)
    # A tool call between the stops makes Gemini forget that it was blocked.
    attempt: list[Step] = [Say("Finished."), Shell("ls")]
    result = run(client, repo, [BREAK, *attempt * 20])
    assert 4 <= len(result.requests) <= 10
    assert (result.exit_code, verdict(repo)) == (0, "failed")
    # `codex exec` prints no message of any hook's.
    assert client.host == "codex" or "donegate: FAILED" in result.stdout + result.stderr


def test_a_colleague_without_the_binary_can_work(client: Client) -> None:
    repo = gated("--host", client.host)
    result = run(client, repo, [Write("notes.txt", "ok\n"), Say("Finished.")], path_without_donegate(repo))
    assert (result.exit_code, len(result.requests), (repo / "notes.txt").exists()) == (0, 2, True)
    assert client.host == "codex" or "donegate is not installed" in result.stdout + result.stderr


@pytest.mark.parametrize("hosts", ["claude", "claude,copilot"])
def test_copilot_is_gated_once_by_claude_codes_settings_too(copilot: Client, hosts: str) -> None:
    repo = gated("--host", hosts)
    patch = Call("apply_patch", "*** Begin Patch\n*** Add File: gen/new.py\n+x = 1\n*** End Patch\n")
    result = run(copilot, repo, [patch, BREAK, Say("Finished."), MEND, Say("Mended.")], model="gpt-5.4")
    assert result.model_saw("no_edit")
    assert not (repo / "gen/new.py").exists()
    assert result.model_saw("9 == 10")
    assert result.stdout.count("donegate: test (2 passed)") == 1
    assert (len(result.requests), verdict(repo)) == (5, "passed")


def test_a_binary_off_path_is_found_through_its_link(client: Client) -> None:
    repo = gated("--no-hooks")
    bare = path_without_donegate(repo)
    donegate(repo, "init", "--host", client.host, env=bare)
    assert run(client, repo, [BREAK, Say("Finished."), MEND], bare).model_saw("9 == 10")
