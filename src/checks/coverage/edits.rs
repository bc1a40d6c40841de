//! The lines that a change added or rewrote, as `git diff` counts them: a renamed file keeps its lines.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use similar::{Algorithm, DiffTag, TextDiff};

use crate::tree::Sources;

/// Past this a diff is still right, but may name more lines than it must.
const DIFF_PATIENCE: Duration = Duration::from_secs(2);
/// A line that more deleted files share says nothing about which one was renamed.
const MAX_SHARERS: usize = 32;

pub(super) struct Edit<'a> {
    pub path: &'a str,
    /// Empty for a new file.
    pub before: String,
    pub after: String,
}

/// The files that `wanted` picks among those that the change leaves in place.
pub(super) fn edits<'a>(change: &'a dyn Sources, wanted: impl Fn(&str) -> bool) -> Vec<Edit<'a>> {
    let (mut edits, mut added) = (Vec::new(), Vec::new());
    for path in change.changed().iter().filter(|path| wanted(path)) {
        let Some(after) = change.after(path) else { continue };
        let before = change.before(path);
        if before.is_none() {
            added.push(edits.len());
        }
        edits.push(Edit { path, before: before.unwrap_or_default(), after });
    }
    if !added.is_empty() {
        let kept: HashSet<&str> = edits.iter().map(|edit| edit.path).collect();
        let gone = change.changed().iter().filter(|path| !kept.contains(path.as_str()) && change.after(path).is_none());
        let deleted: Vec<String> = gone.filter_map(|path| change.before(path)).collect();
        follow_renames(&mut edits, &added, &deleted);
    }
    edits
}

/// As in git, a new file is a deleted one renamed if half of the longer one's bytes are shared.
fn follow_renames(edits: &mut [Edit<'_>], added: &[usize], deleted: &[String]) {
    let mut holders: HashMap<&str, Vec<(usize, usize)>> = HashMap::new();
    for (index, text) in deleted.iter().enumerate() {
        for (line, copies) in tally(text) {
            holders.entry(line).or_default().push((index, copies));
        }
    }
    let mut pairs = Vec::new();
    for &new in added {
        let mut shared: HashMap<usize, usize> = HashMap::new();
        let mut shared_with_most = 0;
        for (line, copies) in tally(&edits[new].after) {
            match holders.get(line).map_or(&[][..], Vec::as_slice) {
                many if many.len() > MAX_SHARERS => shared_with_most += (line.len() + 1) * copies,
                few => few
                    .iter()
                    .for_each(|(old, held)| *shared.entry(*old).or_default() += (line.len() + 1) * copies.min(*held)),
            }
        }
        for (old, bytes) in shared {
            let percent = (bytes + shared_with_most) * 100 / edits[new].after.len().max(deleted[old].len());
            pairs.extend((percent >= 50).then_some((percent, new, old)));
        }
    }
    pairs.sort_by(|a, b| b.cmp(a));
    let mut taken = HashSet::new();
    for (_, new, old) in pairs {
        if edits[new].before.is_empty() && taken.insert(old) {
            edits[new].before.clone_from(&deleted[old]);
        }
    }
}

fn tally(text: &str) -> HashMap<&str, usize> {
    let mut copies = HashMap::new();
    text.lines().for_each(|line| *copies.entry(line).or_default() += 1);
    copies
}

/// The numbers, in order, of the lines of `after` that `before` does not have.
pub(super) fn new_lines(before: &[&str], after: &[&str]) -> Vec<u32> {
    // Of the algorithms on offer, this one comes closest to git on real histories.
    let diff = TextDiff::configure()
        .algorithm(Algorithm::RawMyers)
        .indent_heuristic(true)
        .timeout(DIFF_PATIENCE)
        .diff_slices(before, after);
    let differing = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    differing.flat_map(|op| op.new_range()).map(|index| index as u32 + 1).collect()
}
