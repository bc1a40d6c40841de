//! What a model is asked to answer, as a schema and as types. Nothing here is believed yet.

use serde::Deserialize;
use serde_json::{Value, json};

/// The judge checks that the fields which the schema requires are there.
#[derive(Debug, Deserialize)]
pub struct Answer {
    #[serde(default)]
    pub requirements: Vec<Claim>,
    #[serde(default)]
    pub gaps: Vec<Complaint>,
    #[serde(default)]
    pub need_files: Vec<String>,
}

impl Answer {
    /// It asks for files and concludes nothing, which must not be read as a review that found no gap.
    pub fn is_undecided(&self) -> bool {
        self.need_files.iter().any(|path| !path.trim().is_empty())
            && self.gaps.is_empty()
            && self.requirements.iter().all(|claim| claim.status == ClaimStatus::Unknown)
    }
}

#[derive(Debug, Deserialize)]
pub struct Claim {
    pub id: String,
    pub evidence: Vec<Citation>,
    pub reason: String,
    pub status: ClaimStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClaimStatus {
    Met,
    NotMet,
    Unknown,
}

#[derive(Debug, Deserialize)]
pub struct Citation {
    pub path: String,
    /// Negative for a line that the change removed.
    pub line: i64,
    pub quote: String,
}

#[derive(Debug, Deserialize)]
pub struct Complaint {
    #[serde(flatten)]
    pub citation: Citation,
    pub message: String,
    pub severity: Severity,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    MustFix,
    NiceToHave,
}

/// Strict modes want every field required and no others. Evidence comes before the verdict, so
/// that a model has looked before it decides.
pub fn schema(ids: &[&str], with_gaps: bool) -> Value {
    let text = || json!({"type": "string"});
    let one_of = |words: &[&str]| json!({"type": "string", "enum": words});
    let list = |items: Value| json!({"type": "array", "items": items});
    let citation = || vec![("path", text()), ("line", json!({"type": "integer"})), ("quote", text())];
    let claim = object(vec![
        ("id", one_of(ids)),
        ("evidence", list(object(citation()))),
        ("reason", text()),
        ("status", one_of(&["met", "not_met", "unknown"])),
    ]);
    let judgement = vec![("message", text()), ("severity", one_of(&["must_fix", "nice_to_have"]))];
    let fields = [
        (!ids.is_empty()).then(|| ("requirements", list(claim))),
        with_gaps.then(|| ("gaps", list(object([citation(), judgement].concat())))),
        Some(("need_files", list(text()))),
    ];
    object(fields.into_iter().flatten().collect())
}

fn object(fields: Vec<(&str, Value)>) -> Value {
    let required: Vec<&str> = fields.iter().map(|(name, _)| *name).collect();
    json!({"type": "object", "properties": Value::from_iter(fields), "required": required, "additionalProperties": false})
}
