//! Whether a failed script reached its last step. In `lint && test`, an old lint failure would
//! otherwise hide every new test failure, with nothing in the output to show it.

use std::fs;
use std::path::PathBuf;

use super::quote;
use crate::platform;

/// Has the shell write down the command that it failed at.
pub struct LastStep {
    file: PathBuf,
}

impl LastStep {
    /// `None` for a script of one step.
    pub fn watch(script: &str, file: PathBuf) -> Option<Self> {
        let has_steps = script.trim().contains([';', '\n']) || script.contains("&&");
        if has_steps {
            let _ = file.parent().map(platform::create_private_dir);
        }
        has_steps.then_some(Self { file })
    }

    /// On the script's first line, so that its line numbers hold.
    pub fn wrap(&self, script: &str) -> String {
        let note = format!(
            "[ $? = 0 ] || printf %s \"$BASH_COMMAND\" 2>/dev/null >{} || :",
            quote(&platform::name_from_path(&self.file))
        );
        format!("trap {} EXIT; {script}", quote(&note))
    }

    /// For a script that has failed.
    pub fn was_the_end_of(self, script: &str) -> bool {
        let command = fs::read(&self.file).map(|bytes| platform::name_from_bytes(&bytes));
        let _ = fs::remove_file(&self.file);
        command.is_ok_and(|command| ends_with(script, &command))
    }
}

/// Bash respells white space and redirections, so only words are compared.
fn words(text: &str) -> Vec<&str> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    lines
        .flat_map(|line| line.split(|c: char| !c.is_alphanumeric()))
        .filter(|word| word.chars().any(char::is_alphabetic))
        .collect()
}

fn ends_with(script: &str, command: &str) -> bool {
    let without_farewell = script
        .rsplit_once("&& echo ")
        .filter(|(_, said)| !said.trim().contains([';', '&', '\n']))
        .map_or(script, |(steps, _)| steps);
    let (mut all, last) = (words(without_farewell), words(command));
    while all.pop_if(|word| matches!(*word, "fi" | "esac")).is_some() {}
    // The same words may stand in an earlier step, as `exit` does.
    !last.is_empty() && all.ends_with(&last) && all.windows(last.len()).filter(|run| *run == last).count() == 1
}
