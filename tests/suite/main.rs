//! Behaviour tests: the real binary in scratch git repositories. One binary, so it links once.

mod advise;
mod coverage;
mod detect;
mod doctor;
mod expect;
mod guard;
mod hosts;
mod install;
mod project;
mod require_change;
mod screenshot;
mod sections;
