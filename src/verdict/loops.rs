//! Whether to send the agent back once more. Every loop ends.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

const MAX_BLOCKS: u32 = 10;

/// One thing that is wrong.
#[derive(Debug, Clone)]
pub struct Charge {
    pub id: String,
    pub patience: Patience,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// Blocks until it is mended or the loop ends.
    Insist,
    OncePerTurn,
    OncePerSession,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Release,
    Block,
    /// Release, though there is something to insist on.
    GiveUp,
}

/// One agent's blocks in one turn, or on one task.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Loop {
    pub blocks: u32,
    stalls: u32,
    /// What was wrong at the last block, and the key of the tree.
    charges: BTreeSet<String>,
    tree: String,
    told: BTreeSet<String>,
    pub is_blocked: bool,
    pub ended: bool,
}

impl Loop {
    /// `told_in_session` holds the once-a-session charges that have blocked.
    pub fn step(
        &mut self,
        charges: &[Charge],
        tree: &str,
        max_stalls: u32,
        told_in_session: &mut BTreeSet<String>,
    ) -> Step {
        let ids: BTreeSet<String> = charges.iter().map(|charge| charge.id.clone()).collect();
        let insists = charges.iter().any(|charge| charge.patience == Patience::Insist);
        let is_news = |charge: &Charge| match charge.patience {
            Patience::Insist => false,
            Patience::OncePerTurn => !self.told.contains(&charge.id),
            Patience::OncePerSession => !told_in_session.contains(&charge.id),
        };
        let has_news = charges.iter().any(is_news);
        if self.is_blocked {
            // On the same tree, a failure that merely reads differently is not progress.
            let mended = !self.charges.is_subset(&ids) && (tree != self.tree || ids.len() < self.charges.len());
            self.stalls = if mended { 0 } else { self.stalls + 1 };
        }
        let is_new_trouble = |charge: &Charge| charge.patience == Patience::Insist && !self.told.contains(&charge.id);
        if !self.is_blocked && tree != self.tree && charges.iter().any(is_new_trouble) {
            self.stalls = 0;
        }
        let step = if !insists && !has_news {
            Step::Release
        } else if self.stalls >= max_stalls || self.blocks >= MAX_BLOCKS {
            Step::GiveUp
        } else {
            Step::Block
        };
        if step == Step::Block {
            self.blocks += 1;
            told_in_session.extend(
                charges
                    .iter()
                    .filter(|charge| charge.patience == Patience::OncePerSession)
                    .map(|charge| charge.id.clone()),
            );
        }
        (self.is_blocked, self.ended) = (step == Step::Block, step == Step::GiveUp);
        self.told.extend(ids.iter().cloned());
        (self.charges, self.tree) = (ids, tree.to_owned());
        if charges.is_empty() {
            *self = Self::default();
        }
        step
    }

    /// The key of the tree that it last looked at.
    pub fn tree(&self) -> &str {
        &self.tree
    }

    /// Ends the loop at the agent's own request.
    pub fn abandon(&mut self, charges: &[Charge], tree: &str) {
        self.tree = tree.to_owned();
        self.told.extend(charges.iter().map(|charge| charge.id.clone()));
        (self.is_blocked, self.ended) = (false, true);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_sequence_of_failures_blocks_more_than_ten_times() {
        for seed in 0..500 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut turn, mut told, max_stalls) = (Loop::default(), BTreeSet::new(), rng.u32(1..20));
            let patiences = [Patience::Insist, Patience::OncePerTurn, Patience::OncePerSession];
            let mut blocks = 0;
            for _ in 0..40 {
                let count = rng.usize(1..4);
                let charges: Vec<_> = (0..count)
                    .map(|_| Charge { id: rng.u8(0..9).to_string(), patience: rng.choice(patiences).unwrap() })
                    .collect();
                blocks +=
                    u32::from(turn.step(&charges, &rng.u8(0..3).to_string(), max_stalls, &mut told) == Step::Block);
            }
            assert!((1..=MAX_BLOCKS).contains(&blocks), "seed {seed}: {blocks} blocks");
        }
    }
}
