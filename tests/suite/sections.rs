//! Required sections in a reviewer's report.

use serde_json::json;

use crate::project::{Project, Ran};

const CONFIG: &str = "[check.review]\nsections = [\"Findings\", \"Evidence\"]\ncite = true\ntriage = true\n";
const REPORT: &str = "## FINDINGS\n- The total ignores tax (must-fix)\n\n**Evidence:** cart.py:2\n";

fn project(more_config: &str) -> Project {
    Project::with(&[("donegate.toml", &format!("{CONFIG}{more_config}")), ("cart.py", "def total():\n    return 1\n")])
}

fn finish(project: &Project, agent: &str, report: &str) -> Ran {
    project.hook("SubagentStop", json!({"agent_id": agent, "agent_type": agent, "last_assistant_message": report}))
}

#[test]
fn a_reviewer_is_held_until_its_report_is_whole() {
    let project = project("agents = [\"*reviewer*\"]\n");
    project.start_session();
    finish(&project, "explorer", "Looks fine.").is_silent();
    let reason = finish(&project, "reviewer", "Findings: none").blocks_with("\"Evidence\" is missing");
    assert!(!reason.contains("\"Findings\""), "{reason}");
    finish(&project, "reviewer", &REPORT.replace("cart.py:2", "cart.py:40")).blocks_with("has 2 lines");
    finish(&project, "reviewer", &REPORT.replace(" (must-fix)", "")).blocks_with("The total ignores tax");
    assert_eq!(finish(&project, "reviewer", REPORT).block(), None);
}

#[test]
fn one_reviewers_pass_does_not_serve_another() {
    let project = project("agents = [\"*reviewer*\"]\n");
    project.start_session();
    assert_eq!(finish(&project, "first-reviewer", REPORT).block(), None);
    finish(&project, "second-reviewer", "Looks fine.").blocks_with("\"Findings\" is missing");
}

#[test]
fn the_report_may_be_a_file() {
    let project = project("file = \"REVIEW.md\"\n");
    project.run("check").exits(1, "REVIEW.md");
    project.write("REVIEW.md", &format!("\u{feff}{}", REPORT.replace('\n', "\r\n")));
    project.run("check").exits(0, "review");
}
