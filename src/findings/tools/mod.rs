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
    /// The bytes that a line's text may start with, up to and including the first line that this
    /// tool claims. Only a short cut, which spares most lines most tools. Empty for any.
    fn openers(&self) -> &'static [u8] {
        b""
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim;

    /// The output is over.
    fn end(&mut self, _ledger: &mut Ledger) {}
}

pub struct Tools {
    /// Test runners, then the tools whose lines mean nothing in the middle of a test run.
    all: Vec<Box<dyn Tool>>,
    runners: ToolSet,
    by_opener: [ToolSet; 256],
    /// Those that are offered every line.
    awake: ToolSet,
    holder: Option<usize>,
}

/// A bit for each position in [`Tools::all`].
type ToolSet = u32;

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
        let runners = (1 << all.len()) - 1;
        all.extend([
            tool::<summaries::Summaries>(),
            tool::<rustc::Rustc>(),
            tool::<biome::Biome>(),
            tool::<stylish::Stylish>(),
            tool::<shellcheck::ShellCheck>(),
            tool::<formatters::Formatters>(),
            tool::<located::Located>(),
        ]);
        let (mut by_opener, mut awake) = ([0; 256], 0);
        for (at, tool) in all.iter().enumerate() {
            tool.openers().iter().for_each(|byte| by_opener[usize::from(*byte)] |= 1 << at);
            awake |= ToolSet::from(tool.openers().is_empty()) << at;
        }
        Self { all, runners, by_opener, awake, holder: None }
    }

    pub fn read(&mut self, line: &Line, ledger: &mut Ledger) {
        if make::is_failed_step(line.raw) {
            self.end(ledger);
            *self = Self::new();
            return make::fail_step(line, ledger);
        }
        let holder = self.holder.take();
        let mut claimed = holder.is_some_and(|at| self.offer(at, line, ledger));
        let mut others = self.awake | line.text.bytes().next().map_or(0, |byte| self.by_opener[usize::from(byte)]);
        others &= !holder.map_or(0, |at| 1 << at) & if ledger.in_run { self.runners } else { ToolSet::MAX };
        while !claimed && others != 0 {
            claimed = self.offer(others.trailing_zeros() as usize, line, ledger);
            others &= others - 1;
        }
        ledger.saw(line.raw, claimed);
    }

    fn offer(&mut self, at: usize, line: &Line, ledger: &mut Ledger) -> bool {
        let claim = self.all[at].read(line, ledger);
        if claim == Claim::Hold {
            self.holder = Some(at);
        }
        self.awake |= ToolSet::from(claim != Claim::No) << at;
        claim != Claim::No
    }

    pub fn end(&mut self, ledger: &mut Ledger) {
        self.all.iter_mut().for_each(|tool| tool.end(ledger));
    }
}
