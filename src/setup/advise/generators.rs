//! The command that writes a generated file, where the rule against editing it names none.

use super::mentions::{Mention, Mentions};
use super::planner::LOCK_FILES;
use super::words::has_word;
use crate::packages::node;
use crate::setup::detect::{Survey, is_one_of};

const GENERATING: &str = "generate gen codegen typegen regen regenerate sqlc protoc build_runner";
/// Parts of a path that say nothing about what is in it.
const COMMONPLACE: &str = "src lib app apps pkg packages internal generated generate gen index run json";
/// How many passages away a command may be to count as beside the rule.
const REACH: usize = 5;

/// The first kind of clue that gives any. `place` is the rule's file and the number of its passage.
pub fn find(survey: &Survey, mentions: &Mentions, place: (&str, usize), path: &str) -> Vec<String> {
    let stem = path.split('*').next().unwrap_or(path).trim_end_matches('/');
    let generating: Vec<&Mention> =
        mentions.in_use().filter(|mention| has_word(&mention.command, GENERATING)).collect();
    let those = |is_clue: &dyn Fn(&Mention) -> bool| {
        let mut commands: Vec<String> =
            generating.iter().filter(|mention| is_clue(mention)).map(|mention| mention.command.clone()).collect();
        commands.sort();
        commands.dedup();
        commands
    };
    let sole = |commands: Vec<String>| if commands.len() == 1 { commands } else { Vec::new() };
    let mut topics: Vec<&str> = path.split(|c: char| !c.is_alphanumeric()).collect();
    topics.retain(|word| word.len() > 2 && !is_one_of(word, COMMONPLACE));
    let is_general = |command: &String| command.rsplit(' ').next().is_some_and(|task| is_one_of(task, GENERATING));
    let clues = [
        those(&|mention| !stem.is_empty() && mention.sentence.contains(stem)),
        script_that_writes(survey, stem).into_iter().collect(),
        sole(those(&|mention| topics.iter().any(|topic| has_word(&mention.command, topic)))),
        sole(those(&|mention| mention.place.0 == place.0 && mention.place.1.abs_diff(place.1) <= REACH)),
        // `make generate` is for all that a project generates, and `prisma generate` is not.
        sole(those(&|_| true))
            .into_iter()
            .filter(|command| {
                is_general(command)
                    && command.split(' ').next().is_some_and(|runner| is_one_of(runner, "make just task"))
            })
            .collect(),
    ];
    clues.into_iter().find(|commands| !commands.is_empty()).unwrap_or_default()
}

/// A script of the root's `package.json` that has `path` as its output.
fn script_that_writes(survey: &Survey, path: &str) -> Option<String> {
    let manifest = node::manifest(survey.root)?;
    let writes = |body: &str| {
        let words: Vec<&str> = body.split([' ', '=']).collect();
        words.windows(2).any(|pair| {
            is_one_of(pair[0], "> -o --out --output") && pair[1].trim_start_matches("./").trim_end_matches('/') == path
        })
    };
    let (name, _) = manifest["scripts"].as_object()?.iter().find(|(_, body)| body.as_str().is_some_and(writes))?;
    Some(script_call(survey, name))
}

/// The calls of the root's package scripts that run just what one of `generators` does.
pub fn aliases(survey: &Survey, generators: &[String]) -> Vec<String> {
    let Some(manifest) = node::manifest(survey.root).filter(|_| !generators.is_empty()) else { return Vec::new() };
    let core = |command: &str| -> Vec<String> {
        let words = command.split(' ').skip_while(|word| is_one_of(word, "npx bunx pnpm yarn dlx exec"));
        words.map(|word| word.trim_start_matches("./").to_owned()).collect()
    };
    let is_alias = |body: &str| generators.iter().any(|generator| core(generator) == core(body));
    let scripts = manifest["scripts"].as_object().into_iter().flatten();
    scripts.filter(|(_, body)| body.as_str().is_some_and(is_alias)).map(|(name, _)| script_call(survey, name)).collect()
}

fn script_call(survey: &Survey, name: &str) -> String {
    let mut managers = LOCK_FILES.iter().filter(|(_, manager)| is_one_of(manager, "npm pnpm yarn bun"));
    let manager = managers.find(|(lock, _)| survey.has("", lock)).map_or("npm", |(_, manager)| manager);
    format!("{manager} run {name}")
}
