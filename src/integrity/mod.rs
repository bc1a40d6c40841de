//! A change to findings about cheating.

mod model;
mod paths;
mod syntax;
mod touched;

pub use paths::{is_source_path, is_test_path};
pub use touched::{only_tests_differ, touched_tests};

use crate::findings::Finding;
use crate::tree::Sources;

#[derive(Debug, Default)]
pub struct Audit {
    /// Shortcuts that send the agent back.
    pub blocking: Vec<Finding>,
    /// What the person should see, though it may well be honest.
    pub notices: Vec<Finding>,
}

pub fn audit(change: &dyn Sources) -> Audit {
    let mut audit = Audit::default();
    for path in change.changed().iter().filter(|path| is_test_path(path)) {
        let skips = |text: Option<String>| text.unwrap_or_default().matches(".skip").count();
        if skips(change.after(path)) > skips(change.before(path)) {
            let id = format!("skip-{}", crate::text::fingerprint(path, 6));
            let message = "a test is now skipped; let it run, and fix the code for every input".into();
            audit.blocking.push(Finding { id, path: Some(path.clone()), message, ..Finding::default() });
        }
    }
    audit
}
