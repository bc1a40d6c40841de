//! Which tier an occasion calls for.

use super::Occasion;
use crate::config::{Config, Mode, Moment, Tier};

/// `None` runs every check.
pub fn choose(config: &Config, occasion: &Occasion) -> Option<Tier> {
    match config.gate.mode {
        Mode::Strict => None,
        _ if occasion.tier.is_some() => occasion.tier,
        Mode::Standard => None,
        _ if occasion.everything => None,
        Mode::Tiered => {
            let rules = config.tiers.iter().filter(|rule| {
                rule.tasks.as_ref().is_some_and(|tasks| tasks.is_match(occasion.subject))
                    || rule.paths.as_ref().is_some_and(|paths| {
                        occasion.changed.iter().chain(occasion.merged).any(|path| paths.matches(path))
                    })
            });
            Some(rules.map(|rule| rule.tier).max().unwrap_or(Tier::Normal))
        }
        Mode::Progressive => Some(progressive(occasion)),
    }
}

fn progressive(occasion: &Occasion) -> Tier {
    let (completed, total) = occasion.progress;
    // A teammate that idles after a task is held to that task's tier, not the next one's.
    let before = if occasion.moments.contains(&Moment::Task) { completed } else { completed.saturating_sub(1) };
    if occasion.is_final || occasion.moments == [Moment::Manual] || (total > 0 && before + 1 >= total) {
        Tier::Full
    } else if before * 3 < total {
        Tier::Light
    } else {
        Tier::Normal
    }
}
