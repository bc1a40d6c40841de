//! SARIF 2.1: the results of a static analyser.

use serde::Deserialize;
use serde_json::Value;

use super::ledger::{Ledger, Severity};

#[derive(Deserialize)]
struct Log {
    runs: Vec<Value>,
}

/// Results at the level `error` are the findings. If there are none, the others are.
pub fn read(json: &str, ledger: &mut Ledger) -> serde_json::Result<()> {
    let log: Log = serde_json::from_str(json)?;
    let mut results = Vec::new();
    for run in &log.runs {
        ledger.partial |= items(&run["invocations"]).any(|invocation| invocation["executionSuccessful"] == false);
        let rules = &run["tool"]["driver"]["rules"];
        let by_id: std::collections::HashMap<_, _> = items(rules).map(|rule| (rule["id"].as_str(), rule)).collect();
        for result in items(&run["results"]).filter(|result| is_problem(result)) {
            let indexed = result["ruleIndex"].as_u64().map(|index| &rules[index as usize]);
            let rule = indexed.or_else(|| by_id.get(&result["ruleId"].as_str()).copied()).unwrap_or(&Value::Null);
            let level = result["level"].as_str().or(rule["defaultConfiguration"]["level"].as_str());
            results.push((result, rule, level == Some("error")));
        }
    }
    let has_errors = results.iter().any(|(_, _, is_error)| *is_error);
    for (result, rule, _) in results.into_iter().filter(|(_, _, is_error)| *is_error == has_errors) {
        let place = &result["locations"][0]["physicalLocation"];
        let path = place["artifactLocation"]["uri"].as_str().map(percent_decode);
        let line = place["region"]["startLine"].as_u64().and_then(|line| line.try_into().ok());
        let text = result["message"]["text"].as_str().or(rule["shortDescription"]["text"].as_str());
        let mut lines = text.unwrap_or_default().lines();
        let name = result["ruleId"].as_str().or(rule["id"].as_str()).unwrap_or_default();
        let message = format!("{name} {}", lines.next().unwrap_or_default());
        ledger.diagnostic(Severity::Error, path.as_deref(), line, &message);
        lines.for_each(|line| ledger.explain(line.trim()));
    }
    Ok(())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn is_problem(result: &Value) -> bool {
    let in_force = |suppression: &Value| suppression["status"].as_str().is_none_or(|status| status == "accepted");
    result["kind"].as_str().is_none_or(|kind| kind == "fail")
        && result["level"] != "none"
        && result["baselineState"] != "absent"
        && !items(&result["suppressions"]).any(in_force)
}

fn percent_decode(uri: &str) -> String {
    let mut parts = uri.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&part.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(part.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
