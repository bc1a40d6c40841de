//! The small model of tests, assertions and branches that every language fills in.

pub mod assertion;
pub mod branches;
mod check;
pub mod discover;
mod run;
pub mod scope;
pub mod skips;
mod truth;
pub mod value;

use std::collections::HashSet;

use super::syntax::Parsed;
pub use check::{Check, Reach};
pub use run::reports_failure;
use skips::{Skip, When};
use value::Word;

#[derive(Debug, Default)]
pub struct Test {
    pub name: String,
    /// The classes, modules or suites around it.
    pub within: String,
    pub line: u32,
    /// Of its body alone.
    pub body: u64,
    pub collected: bool,
    /// A function that tests in other files may call.
    pub is_helper: bool,
    pub skips: Vec<Skip>,
    /// The line that makes it the only test to run.
    pub focus: Option<u32>,
    /// The suite around it that this line belongs to, if it is not its own.
    pub focused_suite: Option<Word>,
    pub checks: Vec<Check>,
    /// The literals that reach an assertion or a call.
    pub data: HashSet<Word>,
    /// The literals that it passes to calls outside its assertions, in order.
    pub setup: Vec<Word>,
    /// A hash of the file's own functions that it hands to the program, such as handlers.
    pub callbacks: u64,
    /// The names that it takes from outside its file.
    pub names: HashSet<Word>,
    /// Functions that it mocks, or that its file defines anew.
    pub stubs: HashSet<Word>,
    /// The functions that it calls and that its file defines.
    pub own_functions: HashSet<Word>,
}

impl Test {
    pub fn runs(&self) -> bool {
        self.collected && !self.skips.iter().any(|skip| matches!(skip.when, When::Always | When::Failing))
    }

    pub fn live(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| check.is_live())
    }
}

pub fn tests(parsed: &Parsed, path: &str) -> Vec<Test> {
    let constraint = skips::of_file(parsed);
    let declared = discover::declared(parsed, path);
    let has_tests = declared.iter().any(|function| !function.is_helper);
    // Beside tests, a helper is judged through those that call it.
    let judged = declared.iter().filter(|function| !function.is_helper || !has_tests);
    let mut tests: Vec<Test> = judged.map(|function| run::test(function, parsed.language)).collect();
    tests.iter_mut().for_each(|test| test.skips.extend(constraint.clone()));
    tests
}
