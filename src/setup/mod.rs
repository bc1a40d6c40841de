//! `init`, `doctor`, `advise` and `uninstall`.
pub mod trust;
