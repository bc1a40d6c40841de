//! Behaviour tests: the real binary in scratch git repositories. One binary, so it links once.

mod advise;
mod agents;
mod blame;
mod changes;
mod commands;
mod config;
mod coverage;
mod detect;
mod distill;
mod doctor;
mod expect;
mod goal;
mod guard;
mod hosts;
mod install;
mod judge;
mod kills;
mod model;
mod project;
mod require_change;
mod review;
mod screenshot;
mod sections;
mod shared_cache;
mod stop;
mod teams;
