//! `donegate report`.

use super::output;
use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::report::{Evidence, Scope, html, markdown, terminal};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    /// To paste in a pull request
    #[value(alias = "md")]
    Markdown,
    /// One page that needs no other file
    Html,
    Json,
}

#[derive(clap::Args)]
pub struct Args {
    /// Report on the session whose id starts with this [default: the latest]
    #[arg(long, value_name = "ID", conflicts_with = "branch")]
    session: Option<String>,
    /// Report on every run on a branch [default: the current one]
    #[arg(long, value_name = "NAME")]
    branch: Option<Option<String>>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// Exits 0 whatever the verdict: that is for `status`.
pub fn run(args: Args) -> Result<u8> {
    let gate = Gate::open_leniently(super::repo()?);
    let detached = || Error::usage("HEAD is not on a branch").hint("name one, as in `--branch main`");
    let scope = match (args.session, args.branch) {
        (Some(id), _) => Scope::Session(id),
        (_, Some(name)) => Scope::Branch(name.or_else(|| gate.repo().branch()).ok_or_else(detached)?),
        _ => Scope::Latest,
    };
    let evidence = Evidence::read(gate.repo(), scope, gate.controls(), || gate.tree_key())?;
    output::print(&match args.format {
        Format::Text => terminal::report(&evidence),
        Format::Markdown => markdown::render(&evidence),
        Format::Html => html::render(gate.repo(), &evidence)?,
        Format::Json => output::json(&evidence)?,
    })?;
    Ok(0)
}
