//! `init`, `doctor`, `advise` and `uninstall`.
