#!/usr/bin/env python3
"""Measures a reviewer: runs `donegate review` on each case, once sound and once with its planted gap.

    eval/run.py target/release/donegate --provider anthropic --model MODEL

Needs Python 3.11 and git. Each review is one to three calls to the model for each lens.
"""

import argparse
import json
import subprocess
import tempfile
import tomllib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Json = dict[str, Any]
JUDGE_KEYS = ("provider", "host", "model", "url", "key_env", "timeout")
NEAR_LINES = 2


def write(root: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def planted(case: Json) -> dict[str, str]:
    plant, files = case["plant"], case["files"]
    if files[plant["file"]].count(plant["old"]) != 1:
        raise SystemExit(f"{plant['old']!r} must occur once in {plant['file']}")
    return {**files, plant["file"]: files[plant["file"]].replace(plant["old"], plant["new"])}


def review(binary: Path, judge: str, case: Json, files: Mapping[str, str]) -> Json:
    """The review check's result, in a new repository where `files` are the change."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        write(root, {"donegate.toml": judge, "SPEC.md": case["spec"], **case.get("before", {})})
        git = ["git", "-c", "user.name=eval", "-c", "user.email=eval@example.com", "-c", "commit.gpgsign=false"]
        for arguments in ("init -q", "add -A", "commit -q --no-verify -m before"):
            subprocess.run([*git, *arguments.split()], cwd=root, check=True)
        write(root, files)
        lenses = [f"--lens={lens}" for lens in case.get("lenses", [])]
        command = [str(binary), "review", "--spec=SPEC.md", "--format=json", *lenses]
        ran = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    if not ran.stdout:
        raise SystemExit(ran.stderr)
    result: Json = next(check for check in json.loads(ran.stdout)["checks"] if check["kind"] == "review")
    return result


def points_at_the_gap(finding: Json, case: Json) -> bool:
    # A requirement that fails only because the judge's citation was false shows no insight.
    if "cited no proof" in finding["message"]:
        return False
    plant = case["plant"]
    if finding["path"] == "SPEC.md":
        return bool(finding["line"] == plant.get("spec_line"))
    line = case["files"][plant["file"]].partition(plant["old"])[0].count("\n") + 1
    return bool(finding["path"] == plant["file"] and abs(finding["line"] - line) <= NEAR_LINES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    for key in JUDGE_KEYS:
        parser.add_argument("--" + key.replace("_", "-"), required=key == "provider", help=f"`{key}` under [judge]")
    cases = tomllib.loads(Path(__file__).with_name("cases.toml").read_text())
    parser.add_argument("--case", action="append", choices=cases, help="run only this case; may be repeated")
    options = vars(parser.parse_args())
    judge = "[judge]\n" + "".join(f"{key} = {json.dumps(options[key])}\n" for key in JUDGE_KEYS if options[key])

    names = options["case"] or list(cases)
    totals: Counter[str] = Counter()
    for name in names:
        case = cases[name]
        sound, flawed = (review(options["binary"].resolve(), judge, case, f) for f in (case["files"], planted(case)))
        caught = any(points_at_the_gap(finding, case) for finding in flawed["findings"])
        totals["caught"] += caught
        totals["blocked"] += sound["status"] == "failed"
        totals["both"] += caught and sound["status"] == "passed"
        print(f"{name:<12} sound: {sound['status']:<11} planted: {'caught' if caught else 'missed'}", flush=True)
        for result in (sound, flawed):
            totals.update(result.get("usage", {}))
            if result["status"] == "unverified":
                totals["unverified"] += 1
                print(f"    unverified: {result['summary']}")
    print(f"\nplanted gaps caught: {totals['caught']} of {len(names)}")
    print(f"sound changes blocked: {totals['blocked']} of {len(names)}")
    print(f"cases right both ways: {totals['both']} of {len(names)}")
    print(f"reviews unverified: {totals['unverified']} of {2 * len(names)}")
    print(f"{totals['calls']} calls, {totals['input_tokens']} tokens in, {totals['output_tokens']} out")


if __name__ == "__main__":
    main()
