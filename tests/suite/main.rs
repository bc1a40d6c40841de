//! Behaviour tests: the real binary in scratch git repositories. One binary, so it links once.

mod advise;
mod hosts;
mod install;
mod project;
