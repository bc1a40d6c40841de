//! The wiring of the stages. `donegate hook` and `donegate check` share one path through
//! [`assess`], so the person, the agent and CI get the same verdict.

mod assess;
pub mod background;
mod baselines;
mod branch;
mod builtin;
mod bytecode;
mod caller;
mod decision;
mod elsewhere;
mod examine;
mod finish;
mod hold;
pub mod hook;
mod idle;
mod keys;
mod kinds;
mod lifecycle;
pub mod manual;
mod marks;
mod masking;
mod observe;
mod outputs;
pub mod person;
mod reuse;
mod runner;
mod settings;
mod sharing;
mod sitting;
mod stamps;
mod standing;
mod subject;
mod tools;

use std::sync::OnceLock;

pub use runner::Progress;
pub use standing::adopt_config;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::secrets::Secrets;
use crate::store::controls::Controls;
use crate::tree::{Repo, Tree};

/// One work tree under one config.
pub struct Gate {
    pub tree: Tree,
    pub config: Config,
    /// Why the config could not be read, if `config` is only what was salvaged of it.
    config_fault: Option<Error>,
    controls: Controls,
    /// The names that the calling agent's command line gives a value to.
    assigned_variables: Vec<String>,
    secrets: OnceLock<Secrets>,
}

impl Gate {
    pub fn new(repo: Repo, config: Config) -> Self {
        let mut controls = Controls::load(&repo);
        // The person pauses and waives where they work, and agents make work trees of their own.
        if let Some(main) = repo.main_work_tree().map(|main| Controls::load(&main)) {
            controls.paused |= main.paused;
            controls.waivers.extend(main.waivers);
        }
        Self {
            tree: Tree::new(repo),
            config,
            config_fault: None,
            controls,
            assigned_variables: Vec::new(),
            secrets: OnceLock::new(),
        }
    }

    pub fn repo(&self) -> &Repo {
        &self.tree.repo
    }

    pub fn controls(&self) -> &Controls {
        &self.controls
    }

    /// The key of the work tree as evidence names it, the checks' own outputs left out.
    pub fn tree_key(&self) -> Result<String> {
        self.tree.key(&self.observe()?.snapshot)
    }
}
