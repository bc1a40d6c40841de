//! The checks' progress, live on a terminal. It is wiped when they end, and the result takes its place.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::checks::Outcome;
use crate::error::Result;
use crate::gate::Progress;
use crate::report::{inline, terminal};

const TICK: Duration = Duration::from_millis(100);

#[derive(Default)]
struct Seen {
    bars: HashMap<String, ProgressBar>,
    finished: Vec<Outcome>,
}

/// Does `work`, and gives its result with every outcome that it announced.
pub fn watching<T>(work: impl FnOnce(&(dyn Fn(Progress) + Sync)) -> Result<T>) -> Result<(T, Vec<Outcome>)> {
    let display = (io::stdout().is_terminal() && io::stderr().is_terminal()).then(MultiProgress::new);
    let seen = Mutex::new(Seen::default());
    let result = work(&|progress| {
        let mut seen = seen.lock().unwrap_or_else(PoisonError::into_inner);
        match progress {
            Progress::Started(name) => {
                let Some(display) = &display else { return };
                seen.bars.entry(name.to_owned()).or_insert_with(|| spinner(display, name));
            }
            Progress::Finished(outcome) => {
                if let Some(bar) = seen.bars.get(&outcome.name) {
                    bar.set_style(style("{wide_msg}"));
                    bar.finish_with_message(terminal::progress_row(outcome));
                }
                seen.finished.push(outcome.clone());
            }
        }
    });
    let seen = seen.into_inner().unwrap_or_else(PoisonError::into_inner);
    seen.bars.values().for_each(ProgressBar::finish_and_clear);
    Ok((result?, seen.finished))
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

fn spinner(display: &MultiProgress, name: &str) -> ProgressBar {
    let bar = display.add(ProgressBar::new_spinner().with_style(style("{spinner} {elapsed:8} {wide_msg}")));
    bar.set_message(inline(name));
    bar.enable_steady_tick(TICK);
    bar
}
