//! Makes reviews converge. A reviewer asked for problems always finds some, so after its first
//! round it is asked only about what is still open and what has been edited since.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::diff::Edits;
use super::evidence::{Evidence, Proof};
use super::findings::{Decision, Findings, Gap, Item};
use super::inquiry::Inquiry;
use crate::error::Result;
use crate::text;

#[derive(Serialize, Deserialize)]
struct LastRound {
    files: BTreeMap<String, Seen>,
    findings: Findings,
}

/// A changed file as it was reviewed.
#[derive(Serialize, Deserialize)]
struct Seen {
    /// A hash of its text before the change.
    base: String,
    /// Masked, and `None` if it was deleted or not shown.
    text: Option<String>,
}

fn base(evidence: &Evidence<'_>, path: &str) -> String {
    evidence.before(path).map(|text| text::fingerprint(text, 16)).unwrap_or_default()
}

fn shown_text(evidence: &Evidence<'_>, path: &str) -> Option<String> {
    evidence.after(path).filter(|_| evidence.why_unshown(path).is_none())
}

/// What stands against this tree state. `first` is the inquiry as a first round would put it.
pub fn review(first: &Inquiry<'_>) -> Result<Findings> {
    let Inquiry { judge, evidence, role, spec, items, .. } = first;
    let changed = evidence.context.change.changed();
    let ids: Vec<&String> = items.iter().map(|item| &item.id).collect();
    let reviewer = format!("{} {role:?} {ids:?} {:?}", judge.identity(), spec.map(|spec| (&spec.path, &spec.text)));
    let bases: Vec<_> = changed.iter().map(|path| (path, base(evidence, path))).collect();
    let state = format!("{reviewer} {} {bases:?}", evidence.context.tree_key);

    let history = judge.memory.lock(&format!("rounds-{}", text::fingerprint(&reviewer, 32)))?;
    let settled = judge.memory.lock(&format!("review-{}", text::fingerprint(state, 32)))?;
    if let Some(findings) = settled.read() {
        return Ok(findings);
    }
    let since = history.read::<LastRound>().and_then(|last| Some((last.edits_since(evidence)?, last.findings)));
    let findings = match since {
        Some((edits, earlier)) => later_round(first, &edits, earlier)?,
        None => first.run()?,
    };
    settled.write(&findings)?;
    let seen = |(path, base): (&String, String)| (path.clone(), Seen { base, text: shown_text(evidence, path) });
    history.write(&LastRound { files: bases.into_iter().map(seen).collect(), findings: findings.clone() })?;
    Ok(findings)
}

impl LastRound {
    /// `None` if this is not the same change gone further: its base has moved, or nothing in it has.
    fn edits_since(&self, evidence: &Evidence<'_>) -> Option<Edits> {
        if self.files.is_empty() || self.files.iter().any(|(path, seen)| seen.base != base(evidence, path)) {
            return None;
        }
        let mut edits = Edits::default();
        for path in evidence.context.change.changed().iter().chain(self.files.keys()).collect::<BTreeSet<_>>() {
            match self.files.get(path) {
                Some(seen) if seen.text == shown_text(evidence, path) => {}
                Some(seen) => evidence.add_edit(&mut edits, path, seen.text.as_deref()),
                None => evidence.add_edit(&mut edits, path, evidence.before(path).as_deref()),
            }
        }
        (!edits.is_empty()).then_some(edits)
    }
}

fn gap_id(index: usize) -> String {
    format!("G{}", index + 1)
}

fn later_round(first: &Inquiry<'_>, edits: &Edits, earlier: Findings) -> Result<Findings> {
    let evidence = first.evidence;
    let now = |proof: &Proof| evidence.follow(proof).unwrap_or_else(|| proof.clone());
    // A requirement stays met while its proof stands and nothing near it has been edited.
    let still_met = |id: &String| {
        let Decision::Met(proof) = earlier.decisions.get(id)? else { return None };
        let proof = evidence.follow(proof)?;
        (!edits.is_within(super::diff::CONTEXT_LINES, &proof.path, &proof.lines)).then_some(Decision::Met(proof))
    };
    let (mut carried, mut items, mut places) = (BTreeMap::new(), Vec::new(), Vec::new());
    for Item { id, text, needs_test } in first.items {
        if let Some(decision) = still_met(id) {
            carried.insert(id.clone(), decision);
            continue;
        }
        let before = earlier.decisions.get(id);
        let text = match before {
            Some(Decision::Missing(reason) | Decision::Wrong(reason, _)) => format!("{text} (last round: {reason})"),
            _ => text.clone(),
        };
        items.push(Item { id: id.clone(), text, needs_test: *needs_test });
        places.extend(before.and_then(Decision::proof).map(now));
    }
    let (open, advice): (Vec<&Gap>, Vec<&Gap>) = earlier.gaps.iter().partition(|gap| gap.blocks);
    for (index, gap) in open.iter().enumerate() {
        let text = format!("This is mended: {} (it was at {})", gap.message, gap.proof);
        items.push(Item { id: gap_id(index), text, needs_test: false });
        places.push(now(&gap.proof));
    }

    let mut findings = Inquiry { items: &items, edits, earlier: Some(&places), ..*first }.run()?;
    let new_gaps = std::mem::take(&mut findings.gaps);
    for (index, gap) in open.into_iter().enumerate() {
        let gap = Gap { proof: now(&gap.proof), is_in_doubt: false, ..gap.clone() };
        findings.gaps.push(match findings.decisions.remove(&gap_id(index)) {
            Some(Decision::Met(_)) => continue,
            Some(Decision::Missing(_) | Decision::Wrong(..) | Decision::Unfounded) => gap,
            _ if evidence.follow(&gap.proof).is_some() => gap,
            Some(Decision::Unknown(_)) => Gap { is_in_doubt: true, ..gap },
            // Its line is gone and no one says that the fault is still there, but the person should know.
            _ => Gap { message: format!("taken as mended, with no proof: {}", gap.message), blocks: false, ..gap },
        });
    }
    let advice = advice.into_iter().filter_map(|gap| Some(Gap { proof: evidence.follow(&gap.proof)?, ..gap.clone() }));
    new_gaps.into_iter().chain(advice).for_each(|gap| findings.add_gap(gap));
    findings.decisions.extend(carried);
    Ok(findings)
}
