//! `init`, `doctor`, `advise` and `uninstall`.

pub mod detect;
pub mod doctor;
pub mod hooks;
pub mod trust;
