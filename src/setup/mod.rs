//! `init`, `doctor`, `advise` and `uninstall`.
pub mod trust;

pub mod detect;
