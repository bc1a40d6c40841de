//! From a model's claims to what their citations bear out.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::answer::{Answer, Citation, Claim, ClaimStatus, Complaint, Severity};
use super::diff::CONTEXT_LINES;
use super::evidence::{CHECK_PREFIX, Proof};
use super::inquiry::Inquiry;
use crate::checks::Status;
use crate::checks::spec::{Criterion, Ruling};
use crate::findings::Finding;
use crate::integrity::is_test_path;
use crate::text::{self, one_line};

const MAX_REASON_BYTES: usize = 400;

/// Something that the judge must call met or not: a requirement, or a gap from an earlier round.
pub struct Item {
    pub id: String,
    pub text: String,
    pub needs_test: bool,
}

impl Item {
    pub fn requirement_id(index: usize) -> String {
        format!("R{}", index + 1)
    }

    pub fn requirement(index: usize, criterion: &Criterion) -> Self {
        Self { id: Self::requirement_id(index), text: criterion.text.clone(), needs_test: criterion.edge_case }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}: {}", self.id, if self.needs_test { " [needs a test]" } else { "" }, self.text)
    }
}

/// In rising order of weight, for when the parts of a split change give different answers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Decision {
    Unknown(String),
    /// Called met on citations that do not hold.
    Unproven,
    /// Called not met on such citations.
    Unfounded,
    Missing(String),
    /// Called met, but none of the proof is a test.
    Untested,
    Met(Proof),
    Wrong(String, Proof),
}

impl Decision {
    fn weight(&self) -> u8 {
        match self {
            Self::Unknown(_) => 0,
            Self::Unproven | Self::Unfounded => 1,
            Self::Missing(_) => 2,
            Self::Untested => 3,
            Self::Met(_) => 4,
            Self::Wrong(..) => 5,
        }
    }

    pub fn proof(&self) -> Option<&Proof> {
        match self {
            Self::Met(proof) | Self::Wrong(_, proof) => Some(proof),
            _ => None,
        }
    }

    /// An author cannot mend what no one can measure, so a vague requirement fails only on a cited fault.
    pub fn ruling(decision: Option<&Self>, criterion: &Criterion) -> Ruling {
        let (status, words) = match decision {
            Some(Self::Met(proof)) => (Status::Passed, proof.to_string()),
            Some(Self::Wrong(reason, proof)) => (Status::Failed, format!("{reason}; see {proof}")),
            _ if criterion.vague.is_some() => (Status::Unverified, "it is too vague to verify; sharpen it".into()),
            Some(Self::Missing(reason)) => (Status::Failed, reason.clone()),
            Some(Self::Unproven | Self::Unfounded) => (Status::Failed, "the judge cited no proof that holds".into()),
            Some(Self::Untested) => (Status::Failed, "no test covers it".into()),
            Some(Self::Unknown(reason)) => {
                (Status::Unverified, format!("the judge cannot tell ({reason}); name a command or a test for it"))
            }
            None => (Status::Unverified, "the judge left it out of its answer; check `model` under [judge]".into()),
        };
        Ruling::new(status, words)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub message: String,
    pub proof: Proof,
    pub blocks: bool,
    /// Its line is gone, and the judge cannot tell whether the fault went with it.
    #[serde(default)]
    pub is_in_doubt: bool,
}

impl Gap {
    /// A model words one fault anew each time, so the id rests on the line that it quotes.
    pub fn id(&self) -> String {
        format!("gap:{}", text::fingerprint(format!("{} {}", self.proof.path, self.proof.quote), 8))
    }

    pub fn finding(&self, concern: &str) -> Finding {
        Finding {
            id: self.id(),
            path: Some(self.proof.path.clone()),
            line: u32::try_from(self.proof.lines.start).ok(),
            message: format!("{concern}: {}", self.message),
            detail: vec![format!(
                "{}{}",
                if self.proof.removed { "removed: " } else { "" },
                text::clip(&self.proof.quote, 160)
            )],
            ..Finding::default()
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    /// By item id.
    pub decisions: BTreeMap<String, Decision>,
    pub gaps: Vec<Gap>,
    /// How many gaps cited something that is not there.
    pub dropped: usize,
}

impl Findings {
    pub(super) fn sift(inquiry: &Inquiry<'_>, answers: &[Answer]) -> Self {
        let mut found = Self::default();
        for claim in answers.iter().flat_map(|answer| &answer.requirements) {
            let Some(item) = inquiry.items.iter().find(|item| item.id.eq_ignore_ascii_case(claim.id.trim())) else {
                continue;
            };
            let decision = decide(inquiry, item, claim);
            if found.decisions.get(&item.id).is_none_or(|other| other.weight() < decision.weight()) {
                found.decisions.insert(item.id.clone(), decision);
            }
        }
        for complaint in answers.iter().flat_map(|answer| &answer.gaps) {
            match gap(inquiry, complaint) {
                Some(gap) => found.add_gap(gap),
                None => found.dropped += 1,
            }
        }
        found
    }

    pub fn add_gap(&mut self, gap: Gap) {
        let is_same = |other: &&mut Gap| other.proof.path == gap.proof.path && other.proof.quote == gap.proof.quote;
        match self.gaps.iter_mut().find(is_same) {
            Some(other) if gap.blocks && (!other.blocks || other.is_in_doubt) => *other = gap,
            Some(_) => {}
            None => self.gaps.push(gap),
        }
    }
}

/// A model's own words, as one short line.
fn tidy(inquiry: &Inquiry<'_>, words: &str) -> String {
    let words = one_line(&inquiry.evidence.context.secrets.mask(words));
    if words.is_empty() {
        "no reason given".into()
    } else {
        text::clip(words.trim_end_matches('.'), MAX_REASON_BYTES).into()
    }
}

fn decide(inquiry: &Inquiry<'_>, item: &Item, claim: &Claim) -> Decision {
    let Inquiry { evidence, edits, .. } = inquiry;
    let verified: Vec<Proof> = claim.evidence.iter().filter_map(|citation| evidence.verify(citation, edits)).collect();
    let is_invented = verified.is_empty() && !claim.evidence.is_empty();
    let mut proofs = verified.into_iter().filter(|proof| evidence.can_prove(proof)).peekable();
    let is_test = |proof: &Proof| {
        let has_inline_tests =
            || evidence.after(&proof.path).is_some_and(|text| is_below_test_mark(&text, proof.lines.start));
        !proof.removed && (is_test_path(&proof.path) || has_inline_tests())
    };
    match claim.status {
        ClaimStatus::Unknown => Decision::Unknown(tidy(inquiry, &claim.reason)),
        ClaimStatus::NotMet if is_invented => Decision::Unfounded,
        ClaimStatus::NotMet => match proofs.find(|proof| !proof.path.starts_with(CHECK_PREFIX)) {
            Some(proof) => Decision::Wrong(tidy(inquiry, &claim.reason), proof),
            None => Decision::Missing(tidy(inquiry, &claim.reason)),
        },
        ClaimStatus::Met if proofs.peek().is_none() => Decision::Unproven,
        ClaimStatus::Met => {
            proofs.find(|proof| !item.needs_test || is_test(proof)).map_or(Decision::Untested, Decision::Met)
        }
    }
}

/// Rust's unit tests and Python's doctests live in the file that they test.
fn is_below_test_mark(text: &str, line: usize) -> bool {
    let is_mark =
        |line: &str| ["#[test]", "#[cfg(test)]", ">>> "].iter().any(|mark| line.trim_start().starts_with(mark));
    text.lines().take(line).any(is_mark)
}

/// Only a fault in the edits under review blocks: one elsewhere is not this author's, or has had its round.
fn gap(inquiry: &Inquiry<'_>, Complaint { citation, message, severity }: &Complaint) -> Option<Gap> {
    let Inquiry { evidence, edits, .. } = inquiry;
    let as_removed = || Citation {
        path: citation.path.clone(),
        line: citation.line.saturating_neg(),
        quote: citation.quote.clone(),
    };
    let proof = evidence.verify(citation, edits).or_else(|| evidence.verify(&as_removed(), edits))?;
    let is_first_round = inquiry.earlier.is_none();
    let is_in_scope = if inquiry.spec.is_some_and(|spec| spec.path == proof.path) {
        is_first_round
    } else {
        proof.removed || edits.is_within(if is_first_round { CONTEXT_LINES } else { 0 }, &proof.path, &proof.lines)
    };
    Some(Gap {
        message: tidy(inquiry, message),
        proof,
        blocks: *severity == Severity::MustFix && is_in_scope,
        is_in_doubt: false,
    })
}
