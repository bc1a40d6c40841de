//! `donegate check`, `audit` and `review`.

use crate::checks::Status;
use crate::config::{Lens, Review, Tier};
use crate::error::Result;
use crate::gate::manual::{self, Request};
use crate::store::record::GateRun;
use crate::verdict::words;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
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
    let request =
        Request { names, base, tier, fix, accept, no_cache, approved: approve, arguments: super::arguments() };
    Ok(show(&manual::check(super::repo()?, &request, &|_| {})?, format))
}

pub fn audit(args: AuditArgs) -> Result<u8> {
    let outcome = manual::audit(super::repo()?, args.base.as_deref(), args.head.as_deref(), &args.approve)?;
    Ok(show(&GateRun::of(vec![outcome]), args.format))
}

pub fn review(args: ReviewArgs) -> Result<u8> {
    let repo = super::repo()?;
    let unreadable = |file: &std::path::Path, cause| {
        crate::error::Error::usage(format!("cannot read {}: {cause}", file.display()))
            .hint("name a Markdown file of requirements")
    };
    let spec = args.spec.map(|file| file.canonicalize().map_err(|cause| unreadable(&file, cause))).transpose()?;
    let spec = spec.map(|file| crate::platform::name_from_path(file.strip_prefix(&repo.root).unwrap_or(&file)));
    Ok(show(&manual::review(repo, Review { spec, lenses: args.lenses }, args.base, &|_| {})?, args.format))
}

fn show(run: &GateRun, format: Format) -> u8 {
    if format == Format::Json {
        anstream::println!("{}", serde_json::to_string(run).unwrap_or_default());
        return run.verdict.exit_code();
    }
    for check in &run.checks {
        anstream::println!(
            "{:10} {}  ({})",
            if check.cached && check.status == Status::Passed { "cached" } else { check.status.name() },
            check.name,
            check.reason
        );
    }
    anstream::print!("\n{}", words::accounts(&run.checks, 4096));
    anstream::println!(
        "{}",
        words::for_person(run.verdict, &run.checks, run.duration_ms, &[]).unwrap_or_else(|| "donegate: passed".into())
    );
    run.verdict.exit_code()
}
