//! The record, put into words and formats for people and their tools.
//!
//! Names, messages and output come from tools, agents and models. Each format keeps them text.

mod board;
pub mod logs;
mod overview;
mod phrases;
mod standing;
pub mod terminal;

pub use overview::Overview;
pub use standing::Standing;
