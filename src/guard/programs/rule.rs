//! Matches a command from the config, a `no_run` rule or a generator, against what a call runs.

use super::invocation::Invocation;
use super::table::Role;
use crate::guard::effects::Call;

/// One command, or several joined by `|`, `&&` or `;`, which must then all be there.
pub struct CommandRule(Vec<Invocation>);

impl CommandRule {
    pub fn new(rule: &str) -> Self {
        let words = shlex::split(rule).unwrap_or_default();
        let parts = words.split(|word| matches!(word.as_str(), "|" | "&&" | "||" | ";")).filter_map(|words| {
            let start = words.iter().position(|word| !word.contains('='))?;
            let is_end = |word: &String| word == "*" || word.trim_start_matches(['2', '&']).starts_with(['>', '<']);
            Invocation::parse(words[start..].split(is_end).next()?)
        });
        Self(parts.collect())
    }

    /// The simple commands that run this rule, sorted. Empty unless the whole rule is run.
    pub fn commands_among(&self, calls: &[Call]) -> Vec<usize> {
        let mut commands = Vec::new();
        for part in &self.0 {
            let before = commands.len();
            commands.extend(calls.iter().filter(|call| covers(part, &call.invocation)).map(|call| call.command));
            if commands.len() == before {
                return Vec::new();
            }
        }
        commands.sort_unstable();
        commands
    }
}

/// Whether `call` is the rule's program with at least its flags and operands.
fn covers(rule: &Invocation, call: &Invocation) -> bool {
    let has_operand = |wanted: &str| call.operands.iter().any(|operand| is_same(wanted, operand));
    // In a program that we do not know, `--env prod` parses as an operand and `--env=prod` as a value.
    let has_value = |wanted: &str| {
        let mut joined = call.arguments.iter().filter_map(|word| word.strip_prefix('-')?.split_once('='));
        joined.any(|(_, value)| is_same(wanted, value))
    };
    is_same(rule.family(), call.family())
        && rule
            .subcommand
            .as_ref()
            .is_none_or(|wanted| call.subcommand.as_ref().is_some_and(|given| is_same(wanted, given)))
        && rule.operands.iter().all(|wanted| has_operand(wanted) || has_value(wanted))
        && rule.flags.iter().all(|wanted| {
            let mut given = call.flags.iter().filter(|flag| is_same(&wanted.name, &flag.name));
            given.any(|flag| match (&wanted.value, &flag.value) {
                (Some(wanted), Some(given)) => wanted.is_empty() || is_same(wanted, given),
                (Some(wanted), None) => has_operand(wanted),
                (None, _) => true,
            })
        })
        && leads_alike(rule, call)
}

/// A word right after the program is taken for its subcommand: `cargo publish` is not `cargo test publish`.
fn leads_alike(rule: &Invocation, call: &Invocation) -> bool {
    let takes_targets = matches!(rule.family(), "make" | "gmake" | "just" | "mvn" | "mvnw" | "gradle" | "gradlew");
    let may_have_subcommands = matches!(rule.program.role, Role::Unknown | Role::Opaque) && rule.subcommand.is_none();
    let Some(first) = rule.arguments.first().filter(|word| !word.starts_with('-')) else { return true };
    if takes_targets || !may_have_subcommands {
        return true;
    }
    let mut may_be_value = false;
    for word in &call.arguments {
        let is_flag = word.starts_with(['-', '+']);
        if !is_flag && (is_same(first, word) || !may_be_value) {
            return is_same(first, word);
        }
        may_be_value = word.starts_with('-') && !word.contains('=');
    }
    false
}

/// `wanted` may hold `*`.
fn is_same(wanted: &str, given: &str) -> bool {
    fn bare(word: &str) -> &str {
        word.trim_start_matches("./").trim_end_matches('/')
    }
    let is_path_alike = bare(wanted) == bare(given) && !bare(wanted).is_empty();
    wanted == given
        || is_path_alike
        || wanted.contains('*') && fast_glob::glob_match(wanted.replace('/', ":"), given.replace('/', ":"))
}
