//! The record, put into words and formats for people and their tools.
//!
//! Names, messages and output come from tools, agents and models. Each format keeps them text.

mod board;
mod card;
mod evidence;
pub mod github;
mod history;
pub mod html;
pub mod junit;
pub mod logs;
pub mod markdown;
mod overview;
mod phrases;
mod points;
mod problems;
pub mod sarif;
mod standing;
pub mod team;
pub mod terminal;
mod timeline;

pub use evidence::Evidence;
pub use history::Scope;
pub use overview::Overview;
pub use phrases::inline;
use standing::Standing;
