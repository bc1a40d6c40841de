//! Commands that run other commands: package scripts, make and just, shell files, and wrappers.

use std::collections::HashSet;

use super::shell::{Word, spell};
use super::{Hazard, Recipes, Runner, Vetted, Vetter, names, tasks, tools};
use crate::exec::quote;
use crate::packages::folders::{ancestors, resolve};
use crate::packages::node;
use crate::setup::detect::survey::{file_name, is_one_of};

/// They run the command that comes after their own options.
const WRAPPERS: &str = "env cross-env dotenv time exec nice timeout xargs c8 nyc xvfb-run coverage poetry pdm pipenv hatch \
    python python3 node tsx find php bundle";
const PACKAGE_MANAGERS: &str = "npm pnpm yarn bun";
const CALLERS: &str = "npx pnpx bunx uv make just sh bash run-s run-p npm-run-all turbo lerna nx concurrently";
const FAN_OUT_FLAGS: &str = "-r --recursive -ws --workspaces -w --workspace workspace workspaces -F --filter";

impl Vetter<'_> {
    /// One simple command. `is_read` if another command takes its output.
    pub(super) fn command(&mut self, dir: &str, words: &[Word], is_read: bool) -> Vetted {
        let is_assignment =
            |word: &Word| word.raw.split_once('=').is_some_and(|(name, _)| !name.contains(['-', '/', ' ']));
        let Some(start) = words.iter().position(|word| !is_assignment(word)) else { return Ok(None) };
        if start > 0 {
            return self.wrapped(dir, words, start, is_read);
        }
        let program = file_name(&words[0].text);
        // A launcher takes `tool@version`.
        if let Some((tool, _)) = program.split_once('@').filter(|(tool, _)| self.is_asked_for && !tool.is_empty()) {
            return self.command(dir, &[&[Word::new(tool)], &words[1..]].concat(), is_read);
        }
        let is_known = |word: &Word| {
            let name = file_name(&word.text);
            tools::is_known(name)
                || tasks::is_runner(name)
                || name.ends_with(".sh")
                || [PACKAGE_MANAGERS, CALLERS].iter().any(|list| is_one_of(name, list))
        };
        let inner = words.iter().skip(1).position(is_known).map(|at| at + 1);
        let dashes = words.iter().position(|word| word.text == "--").filter(|at| at + 1 < words.len());
        if let Some(at) = dashes.filter(|_| program == "mise" && is_one_of(&words[1].text, "exec x")) {
            return self.wrapped(dir, words, at + 1, is_read);
        }
        if let Some(vetted) = self.task_call(dir, words) {
            return vetted;
        }
        let mut programs =
            words.iter().take(3).filter(|_| self.is_asked_for).filter_map(|word| resolve(dir, &word.text));
        if programs.any(|path| is_program_file(&path) && names::passes_fix(&path, &self.survey.read("", &path))) {
            return Err(Hazard::Rewrites);
        }
        match (program, inner) {
            ("uvx", Some(inner)) if self.is_asked_for => self.wrapped(dir, words, inner, is_read),
            (_, Some(inner)) if is_one_of(program, WRAPPERS) => self.wrapped(dir, words, inner, is_read),
            ("npx" | "pnpx" | "bunx", _) => self.npx(dir, words),
            ("uv", _) if words.get(1).is_some_and(|verb| verb.text == "run") => self.uv_run(dir, words, inner),
            ("make" | "gmake", _) => self.make(dir, Runner::Make, &words[1..]),
            ("just", _) => self.make(dir, Runner::Just, &words[1..]),
            ("run-s" | "run-p" | "npm-run-all" | "npm-run-all2", _) => self.run_all(dir, &words[1..]),
            ("concurrently", _) => self.concurrently(dir, &words[1..]),
            ("turbo" | "lerna" | "nx", _) => self.fan_out(&words[1..]),
            _ if is_one_of(program, PACKAGE_MANAGERS) => self.package_manager(dir, words),
            ("sh" | "bash" | "zsh" | "source" | ".", _) => self.interpreter(dir, words),
            _ => self.shell_file(dir, words, "").unwrap_or_else(|| self.tool(words, is_read)),
        }
    }

    /// The command that starts at `words[start]`.
    fn wrapped(&mut self, dir: &str, words: &[Word], start: usize, is_read: bool) -> Vetted {
        let prefix = spell(&words[..start]);
        match self.follow(format!("{dir}: {}", spell(words)), |this| this.command(dir, &words[start..], is_read))? {
            Some(mended) if mended.contains(['&', ';', '|']) => Err(self.mended.unwrap_or(Hazard::Unreadable)),
            mended => Ok(mended.map(|mended| format!("{prefix} {mended}"))),
        }
    }

    /// A script of `package.json` with its `pre` and `post` scripts. Mended, they are spelled out.
    pub(super) fn script(&mut self, dir: &str, name: &str, arguments: &[Word]) -> Vetted {
        let manifest = self.manifest(dir);
        self.follow(format!("{dir}: run {name}"), |this| {
            let mut steps = Vec::new();
            for step in [format!("pre{name}"), name.to_owned(), format!("post{name}")] {
                let Some(body) = manifest["scripts"][&step].as_str() else { continue };
                let body = format!("{body} {}", if step == name { spell(arguments) } else { String::new() });
                steps.push((this.shell(dir, body.trim())?, body.trim().to_owned()));
            }
            // Spelled out, it would lack the package manager's variables, or gain a placeholder of ours.
            match chain_if_mended(steps, this.trail.len() > 1) {
                Some(mended) if mended.contains("$npm_") || mended.contains("{files}") => {
                    this.unmendable(Ok(Some(mended)))
                }
                mended => {
                    this.is_spelled_out |= mended.is_some();
                    Ok(mended)
                }
            }
        })
    }

    fn manifest(&self, dir: &str) -> serde_json::Value {
        node::manifest(&self.survey.root.join(dir)).unwrap_or_default()
    }

    fn package_manager(&mut self, dir: &str, words: &[Word]) -> Vetted {
        let own = || words.iter().take_while(|word| word.text != "--");
        let flag = |word: &Word| word.text.split('=').next().unwrap_or_default().to_owned();
        if !self.members.is_empty() && own().any(|word| is_one_of(&flag(word), FAN_OUT_FLAGS)) {
            return self.fan_out(&words[1..]);
        }
        if let Some(at) = own().position(|word| is_one_of(&flag(word), "--prefix --cwd --dir -C")) {
            let (folder, taken) = match words[at].text.split_once('=') {
                Some((_, folder)) => (folder, 1),
                None => (words.get(at + 1).ok_or(Hazard::Unreadable)?.text.as_str(), 2),
            };
            let (dir, rest) =
                (resolve(dir, folder).ok_or(Hazard::Unreadable)?, [&words[..at], &words[at + taken..]].concat());
            let vetted = self.follow(format!("{dir}: {}", spell(words)), |this| this.package_manager(&dir, &rest));
            return self.unmendable(vetted);
        }
        let is_name = |word: &Word| !word.text.starts_with('-') && !is_one_of(&word.text, "run run-script");
        let Some(at) = words.iter().skip(1).position(is_name).map(|at| at + 1) else { return Err(Hazard::Downloads) };
        let is_explicit = words[1..at].iter().any(|word| word.text.starts_with("run"));
        match words[at].text.as_str() {
            "test" if words[0].text == "bun" && !is_explicit => self.tool(words, false),
            name if self.manifest(dir)["scripts"][name].is_string()
                && (is_explicit || !is_one_of(name, "install ci")) =>
            {
                let arguments: Vec<Word> = words[at + 1..]
                    .iter()
                    .filter(|word| !is_one_of(&word.text, "-- -s --silent --if-present"))
                    .cloned()
                    .collect();
                self.script(dir, name, &arguments)
            }
            pattern if pattern.len() > 2 && pattern.starts_with('/') && pattern.ends_with('/') => {
                // pnpm runs every script that a regular expression matches.
                let pattern = regex::Regex::new(&pattern[1..pattern.len() - 1]).map_err(|_| Hazard::Unreadable)?;
                self.scripts(dir, |name| pattern.is_match(name), &[], "pnpm run")
            }
            "dlx" if self.is_asked_for && at + 1 < words.len() => self.wrapped(dir, words, at + 1, false),
            name if is_one_of(name, "install i ci add dlx update upgrade") => Err(Hazard::Downloads),
            "publish" | "version" => Err(Hazard::Publishes),
            "exec" | "x" if !self.is_asked_for && is_one_of(&words[0].text, "npm bun") => self.npx(dir, &words[at..]),
            "exec" | "x" if at + 1 < words.len() => self.wrapped(dir, words, at + 1, false),
            _ => self.wrapped(dir, words, at, false),
        }
    }

    /// npx downloads a tool that is missing. One that the project installs is on a check's PATH anyway.
    fn npx(&mut self, dir: &str, words: &[Word]) -> Vetted {
        let start = words.iter().skip(1).position(|word| !word.text.starts_with('-')).ok_or(Hazard::Unreadable)? + 1;
        if self.is_asked_for || words[..start].iter().any(|word| is_one_of(&word.text, "--no-install --no")) {
            return self.wrapped(dir, words, start, false);
        }
        let tool = words[start].text.as_str();
        let provides = |package: &str| file_name(package) == tool || (package == "typescript" && tool == "tsc");
        if !ancestors(dir).any(|dir| node::dependencies(&self.manifest(dir)).any(|(package, _)| provides(package))) {
            return Err(Hazard::Downloads);
        }
        let mended =
            self.follow(format!("{dir}: {}", spell(words)), |this| this.command(dir, &words[start..], false))?;
        self.mend(Hazard::Downloads, mended.unwrap_or_else(|| spell(&words[start..])))
    }

    fn uv_run(&mut self, dir: &str, words: &[Word], inner: Option<usize>) -> Vetted {
        let mended = match inner {
            Some(inner) => self.wrapped(dir, words, inner, false)?,
            None => match words.iter().skip(2).position(|word| !word.text.starts_with('-')) {
                Some(at) if self.is_asked_for => self.wrapped(dir, words, at + 2, false)?,
                _ => self.tool(words, false)?,
            },
        };
        if self.is_asked_for {
            Ok(mended)
        } else if words.iter().any(|word| word.text.starts_with("--with")) {
            Err(Hazard::Downloads)
        } else if words.iter().any(|word| is_one_of(&word.text, "--no-sync --frozen --locked")) {
            Ok(mended)
        } else {
            self.mend(
                Hazard::Downloads,
                mended.unwrap_or_else(|| spell(words)).replacen("uv run", "uv run --no-sync", 1),
            )
        }
    }

    /// Any word may name the script that is run in the members, and any member may be chosen.
    fn fan_out(&mut self, words: &[Word]) -> Vetted {
        (self.fans_out, self.does_work, self.only_reads) = (true, true, false);
        if words.iter().any(|word| is_one_of(&word.text, "watch dev --watch")) {
            return Err(Hazard::Watches);
        }
        if words.iter().any(|word| is_one_of(&word.text, "--fix --write -u --update --updateSnapshot")) {
            return Err(Hazard::Rewrites);
        }
        if let Some(hazard) = names::likely_hazard(words).filter(|_| self.is_asked_for && self.members.is_empty()) {
            return Err(hazard);
        }
        for member in self.members {
            let manifest = self.manifest(member);
            let names = words.iter().flat_map(|word| word.text.split(['=', ',']));
            for name in names.filter(|name| manifest["scripts"][*name].is_string()) {
                let vetted = self.script(member, name, &[]);
                self.unmendable(vetted)?;
            }
        }
        Ok(None)
    }

    /// npm-run-all's patterns, where `*` stays within one part of a name such as `lint:js`.
    fn run_all(&mut self, dir: &str, words: &[Word]) -> Vetted {
        let mut steps = Vec::new();
        for word in words.iter().filter(|word| !word.text.starts_with('-')) {
            let (pattern, arguments) = word.text.split_once(' ').unwrap_or((&word.text, ""));
            let arguments: Vec<Word> =
                arguments.split_whitespace().filter(|word| *word != "--").map(Word::new).collect();
            let matches = |name: &str| fast_glob::glob_match(pattern.replace(':', "/"), name.replace(':', "/"));
            steps.push((self.scripts(dir, matches, &arguments, "run-s")?, format!("run-s {}", word.raw)));
        }
        Ok(chain_if_mended(steps, true))
    }

    /// Every script that is `chosen`. `launcher` runs one by its name.
    fn scripts(&mut self, dir: &str, chosen: impl Fn(&str) -> bool, arguments: &[Word], launcher: &str) -> Vetted {
        let manifest = self.manifest(dir);
        let names =
            manifest["scripts"].as_object().into_iter().flat_map(|scripts| scripts.keys()).filter(|name| chosen(name));
        let steps = names.map(|name| Ok((self.script(dir, name, arguments)?, format!("{launcher} {}", quote(name)))));
        Ok(chain_if_mended(steps.collect::<Result<_, _>>()?, true))
    }

    fn concurrently(&mut self, dir: &str, words: &[Word]) -> Vetted {
        for word in words.iter().filter(|word| !word.text.starts_with('-')) {
            let vetted = match word.text.split_once(':').filter(|(manager, _)| is_one_of(manager, PACKAGE_MANAGERS)) {
                Some((_, pattern)) => self.run_all(dir, &[Word::new(pattern.split('(').next().unwrap_or(pattern))]),
                None => self.follow(format!("{dir}: {}", word.text), |this| this.shell(dir, &word.text)),
            };
            self.unmendable(vetted)?;
        }
        Ok(None)
    }

    fn interpreter(&mut self, dir: &str, words: &[Word]) -> Vetted {
        let at = words.iter().skip(1).position(|word| !word.text.starts_with('-')).ok_or(Hazard::Unreadable)? + 1;
        let has_flag = |letter: char| words[1..at].iter().any(|flags| flags.text.contains(letter));
        let preamble = if has_flag('e') { "set -e\n" } else { "" };
        if !has_flag('c') {
            return self
                .shell_file(dir, &words[at..], &format!("{preamble}#!/bin/sh\n"))
                .unwrap_or_else(|| self.tool(&words[at..], false));
        }
        let source = format!("{preamble}{}", words[at].text);
        let vetted = self.follow(format!("{dir}: {source}"), |this| this.shell(dir, &source));
        self.unmendable(vetted)
    }

    /// Nothing if `words[0]` is not a shell script of this repository.
    fn shell_file(&mut self, dir: &str, words: &[Word], preamble: &str) -> Option<Vetted> {
        let path = resolve(dir, &words[0].text).filter(|path| self.survey.has("", path))?;
        let source = format!("{preamble}{}", self.survey.read("", &path));
        let is_shell =
            |line: &str| line.starts_with("#!") && line.split(['/', ' ']).any(|name| is_one_of(name, "sh bash"));
        (path.ends_with(".sh") || source.lines().take(2).any(is_shell)).then(|| {
            let vetted = self.tool(words, false).and_then(|_| self.follow(path, |this| this.shell(dir, &source)));
            self.unmendable(vetted)
        })
    }

    fn make(&mut self, dir: &str, runner: Runner, words: &[Word]) -> Vetted {
        let (mut dir, mut targets) = (dir.to_owned(), Vec::new());
        let mut words = words.iter().map(|word| word.text.as_str());
        while let Some(word) = words.next() {
            match word {
                "-C" => dir = words.next().and_then(|folder| resolve(&dir, folder)).ok_or(Hazard::Unreadable)?,
                "-f" | "--file" | "--justfile" => return Err(Hazard::Unreadable),
                "-i" | "--ignore-errors" => return Err(Hazard::HidesFailure),
                _ if word.starts_with('-') || word.contains('=') => {}
                target => targets.push(Some(target)),
            }
        }
        if targets.is_empty() {
            targets.push(None);
        }
        targets.into_iter().try_for_each(|target| self.target(&dir, runner, target).map(drop)).map(|()| None)
    }

    /// A target, or the default one, with all its prerequisites.
    pub(super) fn target(&mut self, dir: &str, runner: Runner, name: Option<&str>) -> Vetted {
        let recipes = Recipes::read(self.survey, dir, runner);
        (self.does_work, self.only_reads) = (self.does_work || recipes.is_empty(), false);
        self.follow(format!("{dir}: {} {name:?}", runner.program()), |this| {
            let mut waiting: Vec<String> = name.or(recipes.default_target()).map(String::from).into_iter().collect();
            let mut seen: HashSet<String> = waiting.iter().cloned().collect();
            while let Some(target) = waiting.pop() {
                let prerequisites = recipes.prerequisites(&target);
                // A prerequisite with no rule of its own is built by a pattern rule, which can fail.
                this.does_work |= !recipes.can_run(&target);
                if this.is_asked_for && Some(&*target) == name && !recipes.can_run(&target) {
                    this.tool(&[Word::new(runner.program()), Word::new(&target)], false)?;
                }
                waiting.extend(prerequisites.into_iter().filter(|next| seen.insert(next.clone())));
                for script in recipes.scripts(&target) {
                    let vetted = this.shell(dir, &script);
                    this.unmendable(vetted)?;
                }
            }
            Ok(None)
        })
    }
}

fn is_program_file(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| is_one_of(extension, "js mjs cjs ts mts py rb"))
}

/// Steps, each mended or as it is, as one command that fails if any does. Nothing if none is mended.
fn chain_if_mended(steps: Vec<(Option<String>, String)>, is_nested: bool) -> Option<String> {
    steps.iter().find(|(mended, _)| mended.is_some())?;
    let is_grouped = is_nested || steps.len() > 1;
    // On the left of `&&` the shell does not stop at a failure, so a sequence gets a shell of its own.
    let step = |step: String| match is_grouped {
        true if step.contains([';', '\n']) => format!("bash -eo pipefail -c {}", quote(&step)),
        true if step.contains("||") || step.contains("cd ") => format!("({step})"),
        _ => step,
    };
    Some(steps.into_iter().map(|(mended, plain)| step(mended.unwrap_or(plain))).collect::<Vec<_>>().join(" && "))
}
