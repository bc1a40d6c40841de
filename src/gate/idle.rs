//! What follows when a teammate goes idle green: its summary, and `[idle].run`.

use std::time::{Duration, Instant};

use super::Gate;
use super::sitting::Sitting;
use super::subject::Subject;
use crate::checks::{Outcome, Status};
use crate::config::Check;
use crate::store::logs;
use crate::store::record::{self, GateRun, Noted};
use crate::store::session::{Letter, TaskProgress};
use crate::verdict::words::{self, PREFIX};
use crate::{exec, files, text};

const TIME_LIMIT: Duration = Duration::from_secs(600);

impl Gate {
    pub(super) fn on_green_idle(&self, sitting: &Sitting, subject: &Subject, run: &GateRun) {
        let file = sitting.dir.file(&format!("summary-{}.md", text::fingerprint(subject.id(), 8)));
        let written = files::write(&file, summary(sitting, subject, run).as_bytes());
        let Some(idle) = self.config.idle.as_ref().filter(|_| written.is_ok()) else { return };
        // Its own checks are green, which is not enough if a teammate has left another one red.
        let is_first = |session: &mut crate::store::session::Session| {
            session.history.values().all(|check| check.failing_since.is_empty())
                && session.idle_ran_on.insert(run.tree.clone())
        };
        if !matches!(sitting.update(is_first), (true, Ok(()))) {
            return;
        }
        let script = exec::substitute(&idle.run, "{report}", &[file.to_string_lossy().into_owned()]);
        let script = exec::substitute(&script, "{teammate}", &[subject.name().replace(['{', '}'], "")]);
        let ran =
            self.with_command(&Check::default(), "", &logs::new_stem("idle"), Instant::now() + TIME_LIMIT, |command| {
                command.run(&[script], None)
            });
        let outcome = Outcome { name: "[idle].run".into(), ..ran };
        let account = match outcome.status {
            Status::Passed => format!("`{}` ran", idle.run),
            _ => words::accounts(std::slice::from_ref(&outcome), 600).trim_end().to_owned(),
        };
        if outcome.status != Status::Passed {
            sitting.dir.post(&Letter {
                text: format!("{PREFIX} after {} went idle, {account}", subject.name()),
                urgent: true,
            });
        }
        let _ = record::note(self.repo(), Some(&sitting.session.id), Some(subject.name()), Noted::IdleRan, account);
    }
}

/// Markdown, fit for a pull request's body.
fn summary(sitting: &Sitting, subject: &Subject, run: &GateRun) -> String {
    let code = |text: &str| format!("`` {} ``", text.replace("``", "` `").replace(['\n', '\r'], " "));
    let own = sitting.session.tasks.values().filter(|task| task.agent.as_deref() == Some(subject.name()));
    let tasks = own.map(|task| {
        format!("[{}] {}", if task.state == TaskProgress::Completed { "x" } else { " " }, code(&task.subject))
    });
    let earlier = sitting.member(subject.id()).released_with.into_keys();
    let paths: std::collections::BTreeSet<String> = earlier.chain(run.changed.iter().cloned()).collect();
    let checks = run.checks.iter().filter(|check| check.status != Status::Skipped).map(|check| {
        let tests = check
            .reading
            .counts
            .filter(|counts| counts.passed > 0)
            .map(|counts| format!(" ({})", text::count(counts.passed as usize, "test")));
        let command = check.command.as_ref().map(|command| format!(": {}", code(&text::clip(command, 200))));
        format!(
            "{} {}{}{}",
            code(&check.name),
            check.status.name(),
            tests.unwrap_or_default(),
            command.unwrap_or_default()
        )
    });
    let sections: [(&str, Vec<String>); 3] = [
        ("Tasks", tasks.collect()),
        ("Files", paths.iter().map(|path| code(path)).collect()),
        ("Checks", checks.collect()),
    ];
    let body = sections
        .iter()
        .filter(|(_, items)| !items.is_empty())
        .map(|(title, items)| format!("\n### {title}\n\n- {}\n", items.join("\n- ")));
    format!("## Work by {}\n{}", code(subject.name()), body.collect::<String>())
}
