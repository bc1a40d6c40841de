//! `donegate advise`.

use anstream::println;

use crate::config::{Config, FILE_NAME};
use crate::error::Result;
use crate::setup::advise::{self, Advice, CHECK_LINE, Rule, Standing};
use crate::setup::hooks::Change;
use crate::text;

const MOST_JUDGEMENTS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Add the proposed settings to donegate.toml
    #[arg(long)]
    apply: bool,
}

pub fn run(args: Args) -> Result<u8> {
    let repo = super::repo()?;
    let file = Change::of(repo.config_path())?;
    let is_new = file.before.is_none();
    let source = file.before.clone().unwrap_or_default();
    let advice = advise::advise(&repo.root, &Config::parse(&text::decode(source.as_bytes()))?)?;
    match &advice.files[..] {
        [] => println!("Found no CLAUDE.md or AGENTS.md."),
        files => println!("Read {}.", text::list(files, 8)),
    }
    show_rules(&advice)?;
    if advice.lacks_check_line {
        println!("\nThe instructions do not say how to run the checks. Add this line to CLAUDE.md:\n  {CHECK_LINE}");
    }
    if advice.measures().next().is_none() {
        println!("\nThere is nothing to add to {FILE_NAME}.");
    } else if args.apply {
        file.to(Some(advise::amend(&source, advice.measures())?)).apply(&repo.root)?;
        crate::gate::adopt_config(&repo);
        println!(
            "\nAdded the settings to {FILE_NAME}.{}",
            if is_new { " Run `donegate init` to install the hooks." } else { "" }
        );
    } else {
        println!("\nRun `donegate advise --apply` to add the settings to {FILE_NAME}.");
    }
    Ok(0)
}

fn show_rules(advice: &Advice) -> Result<()> {
    let (mut enforceable, mut enforced, mut unfit, mut judgements) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut unsure = Vec::new();
    for rule in &advice.rules {
        match &rule.standing {
            Standing::Enforceable(measures) => {
                let mut details = advise::amend("", measures)?;
                for note in measures.iter().filter_map(|measure| measure.note.as_ref()) {
                    details += &format!("# {note}.\n");
                }
                enforceable.push(entry(rule, &details));
            }
            Standing::Enforced(setting) => enforced.push(entry(rule, &format!("already enforced by {setting}"))),
            Standing::Unfit(reason) => unfit.push(entry(rule, reason)),
            Standing::Unsure(reason) => unsure.push(entry(rule, reason)),
            Standing::Judgement => judgements.push(entry(rule, "")),
            Standing::Repeated => {}
        }
    }
    if judgements.len() > MOST_JUDGEMENTS {
        let more = judgements.split_off(MOST_JUDGEMENTS).len();
        judgements.push(format!("  and {more} more"));
    }
    for (title, entries) in [
        ("Rules that a hook can enforce", enforceable),
        ("Already enforced", enforced),
        ("Rules whose command cannot be a check", unfit),
        ("Firm rules that need your own wording in the config", unsure),
        ("Left to the model's judgement", judgements),
    ] {
        if !entries.is_empty() {
            println!("\n{title}:\n{}", entries.join("\n"));
        }
    }
    Ok(())
}

/// The rule, with `details` indented below it.
fn entry(rule: &Rule, details: &str) -> String {
    let head = format!("  {}  {}", rule.place, text::clip(&rule.text, 160));
    let lines = details.lines().filter(|line| !line.is_empty()).map(|line| format!("      {line}"));
    std::iter::once(head).chain(lines).map(|line| line.replace(char::is_control, " ")).collect::<Vec<_>>().join("\n")
}
