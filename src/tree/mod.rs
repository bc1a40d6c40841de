//! Snapshots of the work tree, what changed between two, and content keys.

mod repo;
mod sources;

pub use repo::Repo;
#[cfg(test)]
pub use sources::Imagined;
pub use sources::Sources;
