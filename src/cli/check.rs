//! `donegate check`, `audit` and `review`.

use std::env;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use super::output;
use super::progress::watching;
use crate::checks::Status;
use crate::config::{Lens, Review, Tier};
use crate::error::{Error, Result};
use crate::findings::FEEDBACK_BYTES;
use crate::gate::manual::{self, Request};
use crate::report::terminal::{self, Ended};
use crate::report::{Evidence, github, junit, markdown, sarif};
use crate::store::prune;
use crate::store::record::GateRun;
use crate::tree::Repo;
use crate::{exec, platform};

/// How a person accepts a finding: for one run on a branch, and in their own work tree.
const APPROVE: &str = "--approve ID";
const WAIVE: &str = "donegate waive ID";

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Junit,
    Sarif,
    #[value(alias = "md")]
    Markdown,
    /// Annotations for GitHub Actions, and the step summary
    Github,
}

#[derive(clap::Args)]
pub struct Args {
    /// Run only these checks, and what they need
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Run what the change since REF calls for, under REF's config
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Run the checks up to this tier
    #[arg(long)]
    tier: Option<Tier>,
    /// Run each check's `fix` command first
    #[arg(long)]
    fix: bool,
    /// Update fixtures and mockups to what the project now gives
    #[arg(long)]
    accept: bool,
    /// Run the checks even if they have passed on these inputs
    #[arg(long)]
    no_cache: bool,
    /// With --base: accept this finding or config change, for this run; may be repeated
    #[arg(long, value_name = "ID", requires = "base", value_delimiter = ',')]
    approve: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(clap::Args)]
pub struct AuditArgs {
    /// Look at the change since REF [default: HEAD]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Look at this commit in place of the work tree
    #[arg(long, value_name = "REF")]
    head: Option<String>,
    /// Accept this finding, for this run; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    approve: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(clap::Args)]
pub struct ReviewArgs {
    /// A Markdown file of requirements
    #[arg(long, value_name = "FILE")]
    spec: Option<std::path::PathBuf>,
    /// Add a reviewer with one concern; may be repeated
    #[arg(long = "lens", value_name = "LENS", value_delimiter = ',')]
    lenses: Vec<Lens>,
    /// Review the change since REF [default: HEAD]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<u8> {
    let Args { names, base, tier, fix, accept, no_cache, approve, format } = args;
    // Messages call a package's run `check@folder`.
    let names = names.iter().filter_map(|name| name.split('@').next()).map(String::from).collect();
    let (repo, acceptance) = (super::repo()?, if base.is_some() { APPROVE } else { WAIVE });
    let request =
        Request { names, base, tier, fix, accept, no_cache, approved: approve, arguments: super::arguments() };
    let (run, mut fixes) = watching(|progress| manual::check(repo.clone(), &request, progress))?;
    fixes.retain(|outcome| run.checks.iter().all(|check| check.name != outcome.name));
    // A project that no agent works in has no session's start to do this.
    prune::prune_if_due(&repo);
    show(&repo, &Ended { run: &run, fixes: &fixes, acceptance }, format)
}

pub fn audit(args: AuditArgs) -> Result<u8> {
    let repo = super::repo()?;
    let outcome = manual::audit(repo.clone(), args.base.as_deref(), args.head.as_deref(), &args.approve)?;
    let acceptance = if args.base.is_some() || args.head.is_some() { APPROVE } else { WAIVE };
    show(&repo, &Ended { run: &GateRun::of(vec![outcome]), fixes: &[], acceptance }, args.format)
}

pub fn review(args: ReviewArgs) -> Result<u8> {
    let repo = super::repo()?;
    let unreadable = |file: &Path, cause| {
        Error::usage(format!("cannot read {}: {cause}", file.display())).hint("name a Markdown file of requirements")
    };
    let spec = args.spec.map(|file| file.canonicalize().map_err(|cause| unreadable(&file, cause))).transpose()?;
    let spec = spec.map(|file| platform::name_from_path(file.strip_prefix(&repo.root).unwrap_or(&file)));
    let review = Review { spec, lenses: args.lenses };
    let (run, _) = watching(|progress| manual::review(repo.clone(), review, args.base, progress))?;
    show(&repo, &Ended { run: &run, fixes: &[], acceptance: WAIVE }, args.format)
}

fn show(repo: &Repo, ended: &Ended, format: Format) -> Result<u8> {
    let run = ended.run;
    if exec::interrupted() && run.verdict < Status::Unverified {
        return Err(Error::system("interrupted before the end").hint("run it again"));
    }
    let as_markdown = || markdown::render(&Evidence::of_run(repo, run));
    // A pipe is most often an agent, whose context is dear.
    let budget =
        if format == Format::Text && !io::stdout().is_terminal() { FEEDBACK_BYTES } else { 4 * FEEDBACK_BYTES };
    output::print(&match format {
        Format::Text => terminal::check(ended, budget),
        Format::Json => output::json(run)?,
        Format::Junit => junit::render(run)?,
        Format::Sarif => output::json(&sarif::render(run))?,
        Format::Markdown => as_markdown(),
        Format::Github => github::render(run, &terminal::check(ended, budget)),
    })?;
    if let Some(file) = env::var_os("GITHUB_STEP_SUMMARY").filter(|file| format == Format::Github && !file.is_empty()) {
        let appended = File::options()
            .append(true)
            .create(true)
            .open(file)
            .and_then(|mut file| writeln!(file, "\n{}", as_markdown()));
        if let Err(cause) = appended {
            anstream::eprintln!("warning: cannot write the step summary: {cause}");
        }
    }
    Ok(run.verdict.exit_code())
}
