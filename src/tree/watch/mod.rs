//! A background process that keeps a snapshot current, so that a stop costs what changed and not
//! what exists. Every answer is the same without it, only slower.
//!
//! It runs on Linux alone. inotify queues an event before the write returns, so an empty queue
//! proves that we have caught up, with no cookie file in the work tree. FSEvents gives no such proof.

#[cfg(target_os = "linux")]
mod service;
#[cfg(all(test, target_os = "linux"))]
mod tests;
#[cfg(target_os = "linux")]
mod watcher;
#[cfg(target_os = "linux")]
mod watches;

#[cfg(target_os = "linux")]
pub use service::{Question, ask, dismiss, is_wanted, serve};

#[cfg(not(target_os = "linux"))]
pub use unsupported::{Question, ask, dismiss, is_wanted, serve};

#[cfg(not(target_os = "linux"))]
mod unsupported {
    use crate::tree::{Look, Repo};

    pub enum Question {}

    impl Question {
        pub fn answer(self) -> Option<Look> {
            match self {}
        }
    }

    pub fn ask(_: &Repo, _since: u64) -> Option<Question> {
        None
    }

    pub fn dismiss(_: &Repo) {}

    pub fn is_wanted(_: &Repo) -> bool {
        false
    }

    pub fn serve(_: Repo) {}
}
