//! Files that hold the expected result of a check: fixtures and mockups.

use std::{fs, io};

use super::{Context, Outcome};
use crate::config::Config;
use crate::findings::Finding;
use crate::tree::{Change, Sources};
use crate::{platform, text};

pub(super) const HOW_TO_ACCEPT: &str = "the person can run `donegate check --accept`";

/// Makes `content` the expected result.
pub(super) fn accept(path: &str, content: &[u8], context: &Context) -> Outcome {
    let file = platform::path_in(context.root, path);
    match file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&file, content)) {
        Ok(()) => Outcome { summary: Some(format!("updated {path}")), ..Outcome::passed() },
        Err(cause) => Outcome::unverified(format!("cannot write {path}: {cause}")),
    }
}

/// Deleting the expected result is no way out of a failure.
pub(super) fn unreadable(path: &str, cause: &io::Error, context: &Context) -> Outcome {
    match cause.kind() {
        io::ErrorKind::NotFound if is_changed(path, context) => Outcome::from_findings(vec![Finding {
            id: format!("deleted:{path}"),
            path: Some(path.into()),
            message: "the expected result was deleted; restore it".into(),
            ..Finding::default()
        }]),
        io::ErrorKind::NotFound => Outcome::unverified(format!("{path} does not exist; {HOW_TO_ACCEPT} to write it")),
        _ => Outcome::unverified(format!("cannot read {path}: {cause}; replace it, or {HOW_TO_ACCEPT}")),
    }
}

/// A pass, of which the person should know if the agent changed what is expected.
pub(super) fn matched(path: &str, context: &Context) -> Outcome {
    let notice = (context.host.is_some() && is_changed(path, context)).then(|| Finding {
        id: format!("changed:{path}"),
        path: Some(path.into()),
        message: "the expected result was changed along with the work; see that it is what you want".into(),
        ..Finding::default()
    });
    Outcome { notices: notice.into_iter().collect(), ..Outcome::passed() }
}

/// Expected results that an agent rewrote with nothing else changed, which is `--accept` by another spelling.
/// `edited` are the paths that any agent of the session has changed.
pub fn rewritten<'a>(config: &Config, change: &Change, mut edited: impl Iterator<Item = &'a str>) -> Vec<Finding> {
    let is_fixture = |path: &str| {
        let named = config
            .checks
            .values()
            .flat_map(|check| [check.expect.as_ref(), check.screenshot.as_ref().map(|page| &page.mockup)]);
        named.flatten().any(|fixture| fixture.trim_start_matches("./") == path)
    };
    if !edited.all(is_fixture) || !change.changed().iter().all(|path| is_fixture(path)) {
        return Vec::new();
    }
    let finding = |path: &String| Finding {
        id: format!("fixture-{}", text::fingerprint(format!("{path} {}", change.content_id(path)), 6)),
        path: Some(path.clone()),
        message: format!(
            "the expected result was rewritten, and nothing else; put it back and mend the program or, if the change is meant, {HOW_TO_ACCEPT}"
        ),
        ..Finding::default()
    };
    change.changed().iter().filter(|path| !change.was_added(path) && !change.was_deleted(path)).map(finding).collect()
}

fn is_changed(path: &str, context: &Context) -> bool {
    context.change.changed().iter().any(|changed| changed == path.trim_start_matches("./"))
}
