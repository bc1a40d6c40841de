//! A run as SARIF 2.1.0: a rule for each check, and a result for each thing that it found.

use serde_json::{Value, json};

use super::problems::{self, Problem, Sort};
use crate::checks::Status;
use crate::config::FILE_NAME;
use crate::store::record::GateRun;
use crate::{platform, text};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub fn render(run: &GateRun) -> Value {
    let rules = run.checks.iter().map(
        |check| json!({"id": check.name, "shortDescription": message(&format!("The check {} must pass", check.name))}),
    );
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "donegate", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Vec<_>>()}},
            "invocations": [{"executionSuccessful": run.checks.iter().all(|check| check.status != Status::Unverified)}],
            "results": run.checks.iter().flat_map(problems::of).map(|problem| result(&problem)).collect::<Vec<_>>(),
            "properties": {"verdict": run.verdict},
        }],
    })
}

fn result(problem: &Problem) -> Value {
    let level = match problem.sort {
        Sort::Failure | Sort::Unverified => "error",
        Sort::Inherited | Sort::Flaky => "warning",
        Sort::Notice | Sort::Waived => "note",
    };
    let label = if problem.sort == Sort::Failure { String::new() } else { format!("{}: ", problem.sort.name()) };
    // GitHub refuses a result with no location, so one about a whole check points at the config.
    let (path, line) = problem.place().unwrap_or((FILE_NAME, None));
    let identity = format!("{} {}", problem.check.name, problem.finding.map_or("", |finding| &finding.id));
    let suppressions = (problem.sort == Sort::Waived).then(|| json!({"kind": "external", "status": "accepted"}));
    json!({
        "ruleId": problem.check.name,
        "level": level,
        "message": message(&format!("{label}{}", problem.text())),
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri(path), "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": line.unwrap_or(1)},
        }}],
        "partialFingerprints": {"donegateFinding/v1": text::fingerprint(identity, 32)},
        "suppressions": Vec::from_iter(suppressions),
    })
}

/// In a message, braces make a placeholder and `[…](…)` a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}

fn uri(path: &str) -> String {
    let encode = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    platform::name_to_bytes(path).into_iter().map(encode).collect()
}
