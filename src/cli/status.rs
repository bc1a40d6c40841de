//! `donegate status`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde::Deserialize;

use super::output;
use crate::error::Result;
use crate::gate::Gate;
use crate::report::{Overview, terminal};
use crate::tree::Repo;

/// The client writes its payload at once. Another caller may leave the pipe open for ever.
const PAYLOAD_PATIENCE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    /// One short line for a status line; always exits 0
    Line,
}

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<u8> {
    if args.format == Format::Line {
        return status_line().map_or(Ok(()), |line| output::print(&line)).map(|()| 0);
    }
    let overview = overview(super::repo()?)?;
    output::print(&if args.format == Format::Json { output::json(&overview)? } else { terminal::status(&overview) })?;
    Ok(overview.standing.verdict.exit_code())
}

fn overview(repo: Repo) -> Result<Overview> {
    let gate = Gate::open_leniently(repo);
    Overview::read(gate.repo(), gate.controls(), || gate.tree_key())
}

/// `None` outside a gated repository.
fn status_line() -> Option<String> {
    let repo = Repo::discover(&folder_in_payload().or_else(|| super::folder().ok())?).ok()?;
    let is_gated = repo.config_path().exists() || repo.tree_dir().exists() && repo.is_linked();
    is_gated.then(|| overview(repo).map_or_else(|_| "donegate: UNVERIFIED".into(), |overview| overview.line()))
}

fn folder_in_payload() -> Option<PathBuf> {
    #[derive(Deserialize)]
    struct Payload {
        cwd: PathBuf,
    }
    if io::stdin().is_terminal() {
        return None;
    }
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        sender.send(Payload::deserialize(&mut serde_json::Deserializer::from_reader(io::stdin().lock())))
    });
    Some(receiver.recv_timeout(PAYLOAD_PATIENCE).ok()?.ok()?.cwd)
}
