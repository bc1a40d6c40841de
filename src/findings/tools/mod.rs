//! One reader for each family of output. They go by the text alone, so they work under make and npm.
//! To add one, write a [`Tool`] in a file of its own and name it in [`Tools::new`].

mod biome;
mod cargo;
mod formatters;
mod go;
mod jest;
mod located;
mod make;
mod mocha;
mod nextest;
mod node;
mod pytest;
mod rustc;
mod shellcheck;
mod stylish;
mod summaries;
mod tap;
mod unittest;
mod vitest;

use super::ledger::Ledger;
use super::lines::Line;

#[derive(Clone, Copy, PartialEq)]
enum Claim {
    /// The line is not this tool's.
    No,
    Line,
    /// The line is this tool's, and it must be asked first about the next one.
    Hold,
}

trait Tool: Send {
    /// Called for most lines of every output, so the way to [`Claim::No`] has to be quick.
    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim;

    /// The output is over.
    fn end(&mut self, _ledger: &mut Ledger) {}
}

pub struct Tools {
    /// Test runners, then the tools whose lines mean nothing in the middle of a test run.
    all: Vec<Box<dyn Tool>>,
    runners: usize,
    holder: Option<usize>,
}

impl Tools {
    pub fn new() -> Self {
        fn tool<T: Tool + Default + 'static>() -> Box<dyn Tool> {
            Box::<T>::default()
        }
        let mut all = vec![
            tool::<pytest::Pytest>(),
            tool::<unittest::Unittest>(),
            tool::<vitest::Vitest>(),
            tool::<jest::Jest>(),
            tool::<mocha::Mocha>(),
            tool::<node::Node>(),
            tool::<tap::Tap>(),
            tool::<nextest::Nextest>(),
            tool::<cargo::Cargo>(),
            tool::<go::Go>(),
        ];
        let runners = all.len();
        all.extend([
            tool::<summaries::Summaries>(),
            tool::<rustc::Rustc>(),
            tool::<biome::Biome>(),
            tool::<stylish::Stylish>(),
            tool::<shellcheck::ShellCheck>(),
            tool::<formatters::Formatters>(),
            tool::<located::Located>(),
        ]);
        Self { all, runners, holder: None }
    }

    pub fn read(&mut self, line: &Line, ledger: &mut Ledger) {
        if make::is_failed_step(line.raw) {
            self.end(ledger);
            *self = Self::new();
            return make::fail_step(line, ledger);
        }
        let holder = self.holder.take();
        let mut claimed = holder.is_some_and(|at| self.offer(at, line, ledger));
        let mut at = 0;
        while !claimed && at < if ledger.in_run { self.runners } else { self.all.len() } {
            claimed = Some(at) != holder && self.offer(at, line, ledger);
            at += 1;
        }
        ledger.saw(line.raw, claimed);
    }

    fn offer(&mut self, at: usize, line: &Line, ledger: &mut Ledger) -> bool {
        let claim = self.all[at].read(line, ledger);
        if claim == Claim::Hold {
            self.holder = Some(at);
        }
        claim != Claim::No
    }

    pub fn end(&mut self, ledger: &mut Ledger) {
        self.all.iter_mut().for_each(|tool| tool.end(ledger));
    }
}
