//! donegate makes a project's Definition of Done binding on coding agents.
//! This library serves the binary and its tests; the command line is the stable interface.

pub mod checks;
pub mod cli;
pub mod config;
pub mod error;
pub mod exec;
pub mod files;
pub mod findings;
pub mod gate;
pub mod guard;
pub mod host;
pub mod http;
pub mod integrity;
pub mod judge;
pub mod packages;
pub mod parallel;
pub mod plan;
pub mod platform;
pub mod report;
pub mod secrets;
pub mod setup;
pub mod store;
pub mod text;
pub mod tree;
pub mod verdict;
