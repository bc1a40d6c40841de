//! Proposals as the text of a `donegate.toml`.

use toml_edit::{Array, InlineTable, Value};

use super::proposal::{Proposal, Standing};
use crate::text;

const HEADER: &str = "# What must hold before a coding agent may stop. Try it with `donegate check`.\n";
const HOW_TO_ADD: &str = "\
# No checks are switched on yet. A check is any command that exits 0 when all is well.
# To add one, uncomment these lines and put in your own command:
# [check.verify]
# run = \"./run-tests.sh\"
";

/// `left_out` names the folders of projects that got no checks.
pub fn config(proposals: &[Proposal], left_out: Option<&str>, secrets: &[String]) -> String {
    let (on, others): (Vec<_>, Vec<_>) = proposals.iter().partition(|proposal| proposal.standing == Standing::On);
    let mut blocks = vec![HEADER.to_owned()];
    if on.is_empty() {
        blocks.push(HOW_TO_ADD.to_owned());
    }
    blocks.extend(on.into_iter().chain(others).map(block));
    blocks.extend(
        left_out.map(|folders| comment(&format!("There are more projects, with no checks yet, in {folders}."))),
    );
    blocks.push(format!("# The agent may not read these files.\n[protect]\nno_read = {}\n", list(secrets)));
    blocks.join("\n")
}

fn block(proposal: &Proposal) -> String {
    match &proposal.standing {
        Standing::On => proposal.remark.as_deref().map(comment).unwrap_or_default() + &table(proposal),
        Standing::Offered(when) => {
            let lines: String = table(proposal).lines().map(|line| format!("# {line}\n")).collect();
            comment(&format!("{when}, uncomment:")) + &lines
        }
        Standing::Refused(hazard) => {
            let place = if proposal.dir.is_empty() { String::new() } else { format!(" in {}", proposal.dir) };
            comment(&format!("`{}`{place} is left out: it {hazard}.", proposal.run))
        }
    }
}

fn table(proposal: &Proposal) -> String {
    let string = |text: &str| (!text.is_empty()).then(|| Value::from(text).to_string());
    let strings = |items: &[String]| (!items.is_empty()).then(|| list(items));
    let inline = |table: InlineTable| (!table.is_empty()).then(|| table.to_string());
    let coverage = |report| [("report", Value::from(report)), ("changed_lines", 80.into())].into_iter().collect();
    let keys = [
        ("each", if let [glob] = &proposal.each[..] { string(glob) } else { strings(&proposal.each) }),
        ("dir", string(&proposal.dir)),
        ("run", string(&proposal.run)),
        ("fix", proposal.fix.as_deref().and_then(string)),
        ("env", inline(proposal.env.iter().copied().collect())),
        ("needs", strings(&proposal.needs)),
        ("paths", strings(&proposal.paths)),
        ("require_change", strings(proposal.require_change.as_slice())),
        ("coverage", proposal.coverage_report.map(coverage).and_then(inline)),
        ("eager", proposal.eager.then(|| "true".into())),
    ];
    let lines: String = keys.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?))).collect();
    format!("[check.{}]\n{lines}", proposal.name)
}

fn list(items: &[String]) -> String {
    items.iter().collect::<Array>().to_string()
}

/// Text from the project's files cannot break out of it.
fn comment(sentence: &str) -> String {
    format!("# {}\n", text::clip(&sentence.replace(char::is_control, " "), 240))
}
