//! Holds a call's effects against the project's rules and the gate's own, and words each refusal.

use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};

use super::effects::{Access, Effects, Verb};
use super::shell::UNKNOWN;
use super::{own_commands, paths, persons_work, selection, settings};
use crate::config::{self, Globs, Protect};
use crate::host::{Action, COMMAND_FOLDER, Ruling};
use crate::store::controls::Lock;
use crate::store::session::SessionDir;
use crate::tree::Repo;
use crate::{platform, text};

/// How many folder entries one call's recursive commands make us look at, nearest first.
const MAX_WALKED: usize = 20_000;

const WAY_OUT: &str = "If the task cannot be done without this, say so: `donegate stuck \"why\"`.";

pub struct Rules<'a> {
    pub repo: &'a Repo,
    pub protect: &'a Protect,
    /// Frozen by `donegate lock`.
    pub locked: &'a Globs,
    pub locks: &'a [Lock],
    /// Read only for a call that would discard or replace a file.
    pub session: &'a SessionDir,
    pub goal_is_set: bool,
}

pub fn decide(effects: &Effects, action: &Action, rules: &Rules) -> Ruling {
    let guard = Guard { effects, rules, budget: Cell::new(MAX_WALKED), generators: OnceCell::new() };
    let changes_config = || guard.changes().any(|access| guard.reaches(access, &rules.repo.config_path()));
    match guard.refusal() {
        Some(reason) => Ruling::Block(format!("donegate: {reason}")),
        None if !changes_config() => Ruling::Pass,
        None if matches!(action, Action::Edit(_)) => Ruling::Ask(format!(
            "donegate: the agent wants to change {}, which sets the bar for its own work. Once approved, the change \
             counts as yours.",
            config::FILE_NAME
        )),
        None => Ruling::Block(format!(
            "donegate: {} is the person's, and this command would change or remove it. To propose a change, use \
             your file-editing tool, which asks them.",
            config::FILE_NAME
        )),
    }
}

struct Guard<'a> {
    effects: &'a Effects,
    rules: &'a Rules<'a>,
    budget: Cell<usize>,
    /// Each generator's globs, with the commands that run it, sorted.
    generators: OnceCell<Vec<(&'a Globs, Vec<usize>)>>,
}

/// A protected file that a call reaches.
struct Hit<'a> {
    name: String,
    glob: &'a str,
    /// The call names only a folder around it.
    is_inside: bool,
}

impl Hit<'_> {
    fn narrowing(&self) -> &'static str {
        if self.is_inside { " Leave it out of this command." } else { "" }
    }
}

impl<'a> Guard<'a> {
    fn refusal(&self) -> Option<String> {
        if self.effects.too_complex {
            return Some("this command is too large or too deeply nested to check. Split it into smaller ones.".into());
        }
        let calls = &self.effects.calls;
        let reads = || self.effects.accesses.iter().filter(|access| access.verb.is_read());
        (calls.iter().find_map(|call| own_commands::refusal(&call.invocation, self.rules.goal_is_set)))
            .or_else(|| self.no_run())
            .or_else(|| reads().find_map(|access| self.no_read(access)))
            .or_else(|| self.changes().find_map(|access| self.own_files(access).or_else(|| self.no_edit(access))))
            .or_else(|| self.changes().find_map(|access| self.lost_secret(access)))
            .or_else(|| self.lost_work())
    }

    fn changes(&self) -> impl Iterator<Item = &'a Access> {
        self.effects.accesses.iter().filter(|access| matches!(access.verb, Verb::Change(_) | Verb::Clean))
    }

    fn no_run(&self) -> Option<String> {
        let rule = self.rules.protect.no_run.iter().find(|rule| self.effects.runs(rule))?;
        Some(format!(
            "this project forbids `{rule}` (no_run in donegate.toml). Do the work without it, or ask the person to \
             run it."
        ))
    }

    fn no_read(&self, access: &Access) -> Option<String> {
        let is_exempt = |_: &str, path: &Path| paths::is_in_a_dot_env_folder(path);
        let Hit { name, glob, is_inside } = self.hit(access, &self.rules.protect.no_read, is_exempt)?;
        let is_spared = match access.verb {
            Verb::Offer => !access.real_path().is_file(),
            Verb::ReadFile => name.ends_with('/') && access.inside.is_none(),
            _ => false,
        };
        if is_spared {
            return None;
        }
        let rule = format!("no_read = \"{glob}\" in donegate.toml");
        Some(if is_inside {
            format!("this would show {name}, which may not be read ({rule}). Exclude it, or name the folders you need.")
        } else {
            format!(
                "{name} may not be read ({rule}). Work from an example file or the code that uses it, or ask the \
                 person for what you need."
            )
        })
    }

    fn no_edit(&self, access: &Access) -> Option<String> {
        if access.verb == Verb::Clean {
            return None;
        }
        let protect = self.rules.protect;
        if let Some(hit) = self.hit(access, self.rules.locked, |_, _| false) {
            return Some(format!(
                "{} is locked: the person reviewed it and ran `donegate lock`.{} Change the code that it tests \
                 instead. {WAY_OUT}",
                hit.name,
                hit.narrowing()
            ));
        }
        let hit = self.hit(access, &protect.no_edit, |name, _| self.is_generated_by(name, access.command))?;
        let instead = match protect.generators.iter().find(|(_, globs)| globs.matches(&hit.name)) {
            Some((generator, _)) => format!("It is generated: change its source, then run `{generator}`."),
            None => "Make the change elsewhere: if the file is generated, in its source.".into(),
        };
        Some(format!(
            "{} may not be changed (no_edit = \"{}\" in donegate.toml).{} {instead} To undo a change to it, use `git \
             restore` or `git clean`. {WAY_OUT}",
            hit.name,
            hit.glob,
            hit.narrowing()
        ))
    }

    /// The agent cannot read such a file, so it cannot write it again, and git seldom has it.
    fn lost_secret(&self, access: &Access) -> Option<String> {
        // What git does not ignore is in the session's record, which is cheaper than a walk.
        let is_plain_clean = access.verb == Verb::Clean && access.inside.as_ref()?.skips_ignored;
        if access.keeps_content || is_plain_clean {
            return None;
        }
        let calls = OnceCell::new();
        let loses_nothing = |_: &str, path: &Path| {
            let is_named = access.verb != Verb::Clean && access.names.iter().any(|name| name == path);
            let Ok(found) = path.metadata() else { return true };
            let is_safe = if found.is_dir() {
                !is_named || !access.inside.as_ref().is_some_and(|inside| inside.is_everything())
            } else {
                found.len() == 0 || !is_named && !is_untracked(path, self.rules.repo)
            };
            is_safe
                || paths::is_in_a_dot_env_folder(path)
                || persons_work::is_made_by(path, calls.get_or_init(|| persons_work::calls_of_this_turn(self.rules)))
        };
        let hit = self.hit(access, &self.rules.protect.no_read, loses_nothing)?;
        Some(format!(
            "{} already exists, and this would replace or remove what the person keeps in it (no_read = \"{}\" in \
             donegate.toml).{} You may append to it; for more, ask the person.",
            hit.name,
            hit.glob,
            hit.narrowing()
        ))
    }

    fn lost_work(&self) -> Option<String> {
        let (name, discard) = persons_work::discarded(self.effects, self.rules)?;
        let or_else = if discard.is_stashed { ", or end this same command with `git stash pop`" } else { "" };
        Some(format!(
            "this would take away the person's uncommitted work in {}, which is protected. Name only other \
             files{or_else}. {WAY_OUT}",
            text::clip(&name, 200)
        ))
    }

    fn is_generated_by(&self, name: &str, command: usize) -> bool {
        let generators = self.generators.get_or_init(|| {
            let all = self.rules.protect.generators.iter();
            all.map(|(rule, globs)| (globs, self.effects.commands_running(rule))).collect()
        });
        generators.iter().any(|(globs, commands)| commands.binary_search(&command).is_ok() && globs.matches(name))
    }

    fn own_files(&self, access: &Access) -> Option<String> {
        let state = self.rules.repo.state_dir();
        let takes_all =
            access.verb != Verb::Clean && access.inside.as_ref().is_some_and(|inside| inside.is_everything());
        if access.names.iter().any(|name| name.starts_with(&state) || takes_all && state.starts_with(name)) {
            return Some(format!(
                "{} holds the gate's record, which only donegate writes. To run the checks afresh, use `donegate \
                 check --no-cache`.",
                self.show(&state)
            ));
        }
        let slash_commands = self.rules.repo.root.join(COMMAND_FOLDER);
        if access.names.iter().any(|name| name.starts_with(&slash_commands)) {
            return Some(format!("{COMMAND_FOLDER} holds the person's commands, which only `donegate init` writes."));
        }
        let file = settings::files_near(access, &self.rules.repo.root)
            .into_iter()
            .find(|file| self.reaches(access, file) && settings::is_weakened(file, access))?;
        Some(format!(
            "this could remove or switch off donegate's hooks in {}, which only the person may do. Other settings can \
             be changed with your file-editing tool, leaving donegate's entries as they are.",
            self.show(&file)
        ))
    }

    /// Whether `access` takes in this one file.
    fn reaches(&self, access: &Access, file: &Path) -> bool {
        let repo = self.rules.repo;
        let is_reached = |name: &PathBuf| match &access.inside {
            Some(inside) if name != file => {
                file.starts_with(name) && file.exists() && inside.takes(file, name, &repo.root)
            }
            _ => name == file,
        };
        access.names.iter().any(is_reached) && (access.verb != Verb::Clean || is_untracked(file, repo))
    }

    /// The first file of `globs` that `access` reaches, and that is not exempt.
    fn hit(&self, access: &Access, globs: &'a Globs, is_exempt: impl Fn(&str, &Path) -> bool) -> Option<Hit<'a>> {
        if globs.is_empty() {
            return None;
        }
        let is_folder = access.real_path().is_dir();
        let test = |path: &Path, is_inside: bool| {
            let mut name = self.rule_name(path).filter(|name| !name.is_empty())?;
            if is_folder && !is_inside {
                name.push('/');
            }
            let glob = globs.matching(&name).filter(|glob| name.starts_with("~/") == glob.starts_with("~/"))?;
            (!is_exempt(&name, path)).then(|| Hit {
                name: text::clip(&name.replace(UNKNOWN, "…"), 200).into(),
                glob,
                is_inside,
            })
        };
        if let Some(hit) = access.names.iter().find_map(|name| test(name, false)) {
            return Some(hit);
        }
        let (folder, root) = (access.real_path(), &self.rules.repo.root);
        let inside = access.inside.as_ref().filter(|_| is_folder)?;
        let mut budget = self.budget.get();
        let hit = self.starts(access, globs).iter().find_map(|start| {
            selection::find_file(start, &mut budget, |file| {
                test(file, true).filter(|_| inside.takes(file, folder, root))
            })
        });
        self.budget.set(budget);
        hit
    }

    /// Where to look for files of `globs` in the folder of `access`, narrowest first.
    fn starts(&self, access: &Access, globs: &Globs) -> Vec<PathBuf> {
        let (folder, root) = (access.real_path(), &self.rules.repo.root);
        // `rm -r dist` must not trip over a copy of something that a floating glob protects.
        let is_disposable = !access.verb.is_read() && selection::is_ignored(folder, root);
        let fixed = globs.sources().filter(|glob| !glob.starts_with('!')).map(selection::fixed_part);
        let mut starts: Vec<PathBuf> = (fixed.filter(|part| !is_disposable || part.iter().next().is_some()))
            .map(|part| root.join(part))
            .filter_map(|start| {
                if folder.starts_with(&start) {
                    Some(folder.into())
                } else {
                    start.starts_with(folder).then_some(start)
                }
            })
            .collect();
        starts.sort_unstable_by(|a, b| b.cmp(a));
        starts.dedup();
        starts
    }

    /// What globs call `path`: its name in this work tree, in the one that this was made from, or from `~`.
    fn rule_name(&self, path: &Path) -> Option<String> {
        let repo = self.rules.repo;
        let main_tree = repo.common_dir.parent().filter(|_| repo.is_linked() && repo.common_dir.ends_with(".git"));
        (paths::relative(path, &repo.root).or_else(|| paths::relative(path, main_tree?)))
            .or_else(|| Some(format!("~/{}", paths::relative(path, &std::env::home_dir()?)?)))
    }

    fn show(&self, path: &Path) -> String {
        self.rule_name(path).unwrap_or_else(|| platform::name_from_path(path))
    }
}

/// Looks for the name in git's index. Version 4 shortens names, so there we cannot tell.
fn is_untracked(file: &Path, repo: &Repo) -> bool {
    let Some(name) = paths::relative(file, &repo.root) else { return false };
    let index = std::fs::read(repo.git_dir.join("index")).unwrap_or_default();
    // An entry's name follows its length, which tells `.env` from the end of `api/.env`.
    let entry = [&[name.len() as u8], name.as_bytes(), b"\0"].concat();
    index.get(7) != Some(&4) && memchr::memmem::find(&index, &entry).is_none()
}
