//! `init`, `doctor`, `advise` and `uninstall`.

pub mod advise;
pub mod detect;
pub mod doctor;
pub mod hooks;
pub mod trust;
