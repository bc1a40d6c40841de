//! Sentences that choose one package manager over the others.

use super::bans::literal;
use super::nevers::{ends, has_setting};
use super::words::{Cursor, Sentence};
use crate::setup::detect::is_one_of;

pub const PACKAGE_MANAGERS: &str = "npm npx yarn pnpm bun pip pip3 poetry pipenv uv conda";
/// What choosing one of the first rules out, where the rule does not say.
const RIVALS: [(&str, &str); 2] = [("pnpm yarn bun", "npm yarn"), ("uv poetry", "pip")];
const EXCLUSIVE: &str = "only|exclusively|always";
/// They speak of all that a package manager is for.
const GENERAL: &str = "only|exclusively|always|strictly|use|uses|we|you|must|this|the|project|repo|repository|monorepo|\
    workspace|workspaces|package|packages|manager|management|managed|dependency|dependencies|is|are|as|a|for|all|everything|\
    everywhere|commands|operations|scripts|installs|and|with|by|required|python|javascript|js|node|here|throughout|in this|\
    runtime|to install|installing|managing|running|important|critical";
const MARKS: &str = ",|(|)|—|;|:|/";
const REJECTIONS: &str = "not|never|instead of|rather than|no|do not|don't";

/// The commands that "Always use pnpm, not npm or yarn" or "Use `uv add` instead of `pip install`" rules out.
pub fn rejected(sentence: &Sentence) -> Vec<String> {
    let from = |start: usize| {
        let mut cursor = sentence.at(start);
        cursor.skip(GENERAL);
        let chosen = names(&mut cursor)?.into_iter().next()?;
        let is_version = |word: &str| word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
        while cursor.take(GENERAL)
            || cursor.take(MARKS)
            || cursor.next_if(|token| is_version(&token.text).then_some(())).is_some()
        {}
        let others: Vec<String> = if cursor.take(REJECTIONS) {
            cursor.skip("use|run|introduce");
            let mut others = cursor.list(names).concat();
            if cursor.take("any other package manager|other package managers|another package manager") {
                others.extend(rivals_of(&chosen)?);
            }
            let mut ahead = cursor;
            ahead.skip(GENERAL);
            // The sentence goes on after "(not npm)".
            let mut outside = ahead;
            let is_aside = outside.take(")");
            outside.skip(GENERAL);
            (if is_aside { ends(outside) || outside.take(",") } else { ends(cursor) || ends(ahead) })
                .then_some(others)?
        } else {
            let is_whole = cursor.rest.iter().all(|token| token.word == ".") && !sentence.text.ends_with(':');
            rivals_of(&chosen).filter(|_| is_whole && start == 0 && sentence.has(EXCLUSIVE))?
        };
        let others = others.iter().filter(|other| program(other) != program(&chosen));
        // `npm install <name>` is rejected along with all of npm.
        Some(others.filter_map(|other| literal(other.split(" <").next()?)).map(String::from).collect())
    };
    sentence.clause_starts().filter(|start| !has_setting(&sentence.tokens[..*start])).find_map(from).unwrap_or_default()
}

fn rivals_of(manager: &str) -> Option<Vec<String>> {
    let (_, rivals) = RIVALS.iter().find(|(managers, _)| is_one_of(manager, managers))?;
    Some(rivals.split(' ').map(String::from).collect())
}

fn program(command: &str) -> &str {
    command.split([' ', '@']).next().unwrap_or_default()
}

/// "npm", "npm/yarn", or a command of one.
pub fn names(cursor: &mut Cursor) -> Option<Vec<String>> {
    cursor.next_if(|token| {
        let names: Vec<String> = if token.text.contains(' ') {
            vec![token.text.clone()]
        } else {
            token.text.to_lowercase().split('/').map(String::from).collect()
        };
        names.iter().all(|name| is_one_of(program(name), PACKAGE_MANAGERS)).then_some(names)
    })
}
