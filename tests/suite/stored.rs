//! What a released version stored must open, whole, in this one. The fixture is never regenerated:
//! a new format gets a folder of its own.

use serde_json::json;

use crate::project::Project;

#[test]
fn a_store_in_format_1_is_read_and_its_session_goes_on() {
    let project = Project::new();
    project.write("donegate.toml", "[check.lint]\nrun = \"! grep -Hn BROKEN a.txt\"\nbaseline = false\n");
    project.write("a.txt", "fine\n");
    project.write("spec.txt", "frozen\n");
    project.write("test_a.py", "def test_a():\n    assert f(1) == 2\n");
    // The session names this very commit.
    project.sh("export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'; git add -A; git commit -qm change");
    project.write("a.txt", "BROKEN\n");
    project.write("test_a.py", "import pytest\n\n@pytest.mark.skip\ndef test_a():\n    assert f(1) == 2\n");
    let fixture = donegate::exec::quote(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/store-1"));
    project.sh(&format!("mkdir .git/donegate; cp -R {fixture} .git/donegate/main"));

    project.run("status").exits(1, "a.txt:1").exits(1, "test -e done.txt");
    project.run("report").exits(0, "waived");
    let edit = json!({"tool_name": "Write", "tool_input": {"file_path": "spec.txt", "content": ""}});
    project.hook("PreToolUse", edit).blocks_with("lock");
    assert!(!project.stop().blocks_with("goal FAILED").contains("integrity"));
    project.stop().blocks_with("a.txt:1");
    project.stop().tells_person("sent back 4 times");
}
