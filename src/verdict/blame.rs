//! Which of a check's failures count against the change.

use std::collections::{BTreeSet, HashMap};

use crate::checks::{Outcome, Status};
use crate::findings::{Finding, FindingKind};

pub struct Blame<'a> {
    /// The check's run from before the change.
    pub baseline: Option<&'a Outcome>,
    /// What the agents left red earlier. A later baseline has these too, but they are not old.
    pub left_red: Option<&'a BTreeSet<String>>,
    /// Old failures that have been seen mended, and so are new if they come back.
    pub mended: Option<&'a BTreeSet<String>>,
    /// Whether the agent wrote or changed this test.
    pub edited_test: &'a dyn Fn(&Finding) -> bool,
    /// Old paths with their new ones: an old failure moves with its file.
    pub renames: &'a [(&'a str, &'a str)],
    /// Neither old failures nor flaky passes are forgiven.
    pub strict: bool,
}

impl Blame<'_> {
    pub fn apply(&self, outcome: &mut Outcome) {
        for flaky in outcome.flaky.clone() {
            if self.strict || (self.edited_test)(&flaky) {
                let message = format!("flaky, it passed only on a retry: {}", flaky.message);
                outcome.reading.findings.push(Finding { message, ..flaky });
                outcome.status = Status::Failed;
            }
        }
        let Some(baseline) =
            self.baseline.filter(|baseline| baseline.status == Status::Failed || !baseline.flaky.is_empty())
        else {
            return;
        };
        // A run that stopped early may hide new failures behind the old ones.
        if self.strict || outcome.reading.partial {
            return;
        }
        let renames: HashMap<&str, &str> = self.renames.iter().copied().collect();
        let mut old: HashMap<String, usize> = HashMap::new();
        for finding in baseline.reading.findings.iter().chain(&baseline.flaky) {
            let moved = finding.path.as_deref().and_then(|path| renames.get_key_value(path));
            *old.entry(moved.map_or(finding.id.clone(), |(was, is)| finding.id.replacen(was, is, 1))).or_default() += 1;
        }
        let same_exit = baseline.exit_code == outcome.exit_code;
        excuse(outcome, |finding| {
            let Some(copies) = old.get_mut(finding.id.as_str()).filter(|copies| **copies > 0) else { return false };
            *copies -= 1;
            let is_own = match finding.kind {
                FindingKind::Test => (self.edited_test)(finding),
                FindingKind::Unread => !same_exit,
                FindingKind::Diagnostic => false,
            };
            !is_own && ![self.left_red, self.mended].iter().flatten().any(|ids| ids.contains(&finding.id))
        });
    }
}

/// The tests that failed `before`, and that `now`, a run to its end, neither fails nor needed a retry for.
pub fn mended_tests(before: &Outcome, now: &Outcome) -> Vec<String> {
    if now.status != Status::Failed || now.reading.partial {
        return Vec::new();
    }
    let red: BTreeSet<&String> = now.reading.findings.iter().chain(&now.flaky).map(|finding| &finding.id).collect();
    let tests = before.reading.findings.iter().filter(|finding| finding.kind == FindingKind::Test);
    tests.filter(|test| !red.contains(&test.id)).map(|test| test.id.clone()).collect()
}

/// Moves the failures that are not this agent's out of the way. With none left it is `inherited`.
pub fn excuse(outcome: &mut Outcome, mut is_not_its_own: impl FnMut(&Finding) -> bool) {
    if outcome.status != Status::Failed || outcome.reading.findings.is_empty() {
        return;
    }
    outcome.inherited.extend(outcome.reading.findings.extract_if(.., |finding| is_not_its_own(finding)));
    if outcome.reading.findings.is_empty() {
        outcome.status = Status::Inherited;
    }
}

/// Moves the findings that the person has waived out of the way.
pub fn waive(outcome: &mut Outcome, waivers: &[String]) {
    outcome.waived.extend(outcome.reading.findings.extract_if(.., |finding| waivers.contains(&finding.id)));
    if outcome.status == Status::Failed && outcome.reading.findings.is_empty() && !outcome.waived.is_empty() {
        outcome.status = Status::Passed;
    }
}
