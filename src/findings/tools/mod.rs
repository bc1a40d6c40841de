//! One reader for each family of output. They go by the text alone, so they work under make and npm.
//! To add one, write a [`Tool`] in a file of its own and name it in [`Tools::new`].

mod biome;
mod bun;
mod cargo;
mod formatters;
mod go;
mod gradle;
mod jest;
mod jvm;
mod located;
mod make;
mod maven;
mod mocha;
mod nextest;
mod node;
mod npm;
mod pytest;
mod rustc;
mod shellcheck;
mod stylish;
mod summaries;
mod tap;
mod totals;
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
    /// The words by which a step of an npm script starts this tool.
    fn programs(&self) -> &'static [&'static str] {
        &[]
    }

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
    /// Those that have claimed a line, and so are offered every later one.
    awake: ToolSet,
    holder: Option<usize>,
    totals: totals::Totals,
    script: npm::Steps,
    after_banner: bool,
    /// Those that have claimed a line since the script's banner.
    heard: ToolSet,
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
            tool::<bun::Bun>(),
            tool::<maven::Maven>(),
            tool::<gradle::Gradle>(),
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
        let mut by_opener = [0; 256];
        for (at, tool) in all.iter().enumerate() {
            match tool.openers() {
                [] => by_opener.iter_mut().for_each(|tools| *tools |= 1 << at),
                openers => openers.iter().for_each(|byte| by_opener[usize::from(*byte)] |= 1 << at),
            }
        }
        Self {
            all,
            runners,
            by_opener,
            awake: 0,
            holder: None,
            totals: totals::Totals::default(),
            script: npm::Steps::default(),
            after_banner: false,
            heard: 0,
        }
    }

    pub fn read(&mut self, line: &Line, ledger: &mut Ledger) {
        if make::is_failed_step(line.raw) {
            self.end(ledger);
            *self = Self::new();
            return make::fail_step(line, ledger);
        }
        // The command of a script that prints nothing stands right above the next banner.
        let is_command = std::mem::take(&mut self.after_banner);
        if let Some((name, command)) = npm::banner(line).filter(|_| !ledger.in_run && !is_command) {
            // With `--workspaces`, npm goes on to the next package after a failure.
            ledger.partial |= ledger.errors_read() > 0 && !self.script.lead_to(name) && !self.ran_whole_script();
            self.script.enter(name, command);
            (self.heard, self.after_banner) = (0, true);
        }
        if !ledger.in_run {
            self.totals.watch(line.text);
        }
        let holder = self.holder.take();
        let mut claimed = holder.is_some_and(|at| self.offer(at, line, ledger));
        let mut others = self.awake | self.opened_by(line.text);
        others &= !holder.map_or(0, |at| 1 << at) & if ledger.in_run { self.runners } else { ToolSet::MAX };
        while !claimed && others != 0 {
            claimed = self.offer(others.trailing_zeros() as usize, line, ledger);
            others &= others - 1;
        }
        ledger.saw(line.raw, claimed);
    }

    /// No tool starts with a row of figures, and a dump of data has millions of them.
    fn opened_by(&self, text: &str) -> ToolSet {
        let is_figures = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b' ' | b'\t' | b',' | b'-'));
        if is_figures { 0 } else { self.by_opener[usize::from(text.as_bytes()[0])] }
    }

    fn offer(&mut self, at: usize, line: &Line, ledger: &mut Ledger) -> bool {
        let claim = self.all[at].read(line, ledger);
        if claim != Claim::No {
            self.holder = (claim == Claim::Hold).then_some(at);
            self.awake |= 1 << at;
            self.heard |= 1 << at;
        }
        claim != Claim::No
    }

    fn ran_whole_script(&self) -> bool {
        let heard = self.all.iter().enumerate().filter(|(at, _)| self.heard & (1 << at) != 0);
        self.script.reached_the_last(heard.map(|(_, tool)| tool.programs()))
    }

    pub fn end(&mut self, ledger: &mut Ledger) {
        self.all.iter_mut().for_each(|tool| tool.end(ledger));
        self.totals.end(ledger);
        ledger.partial |= !self.ran_whole_script();
    }
}
