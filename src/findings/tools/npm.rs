//! The scripts of npm and pnpm. In `lint && test` a failure of the first step hides the second, and only
//! the banner above the output shows that there was one.

use crate::findings::lines::Line;

/// The steps that may not have run yet, behind the one that is known to have started.
#[derive(Default)]
pub struct Steps(Vec<String>);

/// The script's name and command in `> shop@1.0.0 test`, above `> eslint . && jest`.
#[inline]
pub fn banner<'a>(line: &Line<'a>) -> Option<(&'a str, &'a str)> {
    let (title, command) = (line.raw.strip_prefix("> ")?, line.next.strip_prefix("> ")?);
    let mut words = title.split(' ').skip_while(|word| word.contains('@'));
    // pnpm adds the package's folder.
    let name = words.next().filter(|name| !name.is_empty())?;
    words.next().is_none_or(|folder| folder.starts_with('/')).then_some((name, command))
}

impl Steps {
    /// Whether a step that is still to come starts this script.
    pub fn lead_to(&self, script: &str) -> bool {
        self.0.iter().any(|step| starts(step, script))
    }

    /// The script's own steps take the place of the step that started it, and of all before that.
    pub fn enter(&mut self, script: &str, command: &str) {
        let is_prelude = script == "pretest";
        let caller = self.0.iter().position(|step| starts(step, if is_prelude { "test" } else { script }));
        let later = caller.map(|at| self.0.split_off(at + 1)).unwrap_or_default();
        let mut own: Vec<&str> = command.split("&&").map(str::trim).collect();
        let has_several = own.len() > 1;
        own.pop_if(|last| has_several && last.starts_with("echo ") && !last.contains([';', '|']));
        self.0 = own.into_iter().chain(is_prelude.then_some("npm test")).map(String::from).chain(later).collect();
    }

    /// Whether the last step is known to have run. `heard` has the programs that each reader of the output
    /// since the banner stands for. If two steps print alike, either may have been the one.
    pub fn reached_the_last<'a>(&self, mut heard: impl Iterator<Item = &'a [&'a str]>) -> bool {
        let Some((last, earlier @ [_, ..])) = self.0.split_last() else { return true };
        let runs = |step: &str, programs: &[&str]| step.split([' ', '/']).any(|word| programs.contains(&word));
        heard.any(|programs| runs(last, programs) && !earlier.iter().any(|step| runs(step, programs)))
    }
}

fn starts(step: &str, script: &str) -> bool {
    let mut words = step.split(' ').skip_while(|word| !matches!(*word, "npm" | "pnpm")).skip(1);
    words.find(|word| *word != "run" && !word.starts_with('-')) == Some(script)
}
