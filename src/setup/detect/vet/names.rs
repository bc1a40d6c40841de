//! What a command that cannot be followed is likely to do, going by its name: `./gradlew spotlessApply`.

use super::Hazard;
use super::shell::Word;
use crate::setup::detect::survey::{file_name, is_one_of};

const MEANINGS: [(&str, Hazard); 4] = [
    (
        "fix autofix autocorrect write apply dump bless update generate gen codegen regen regenerate sync tidy precommit \
         extract inject bump rector phpcbf",
        Hazard::Rewrites,
    ),
    ("dev serve start watch preview up e2e docker podman playwright cypress", Hazard::Serves),
    ("deploy publish release upload push migrate seed", Hazard::Publishes),
    ("bench benchmark benchmarks", Hazard::Benchmarks),
];
/// In the same word or in a flag, they say that nothing is written.
const LOOKS_ONLY: &str = "check checks verify validate diff dry test lint l d";
/// Their operands are files to read, or what they write is ignored by git.
const HARMLESS: &str = "eslint oxlint stylelint biome ruff mypy pyright pytest flake8 pylint gofmt gofumpt shellcheck svelte-kit \
    astro grep rg sed awk jq diff cp mv git uv find";
const INTERPRETERS: &str = "node tsx ts-node bun deno python python3 ruby php go";

pub fn likely_hazard(words: &[Word]) -> Option<Hazard> {
    let program = file_name(&words.first()?.text);
    let verb = words.get(1).map_or("", |word| &word.text);
    if is_one_of(program, HARMLESS) || (program, verb) == ("prisma", "generate") {
        return None;
    }
    let rest = || words[1..].iter().map(|word| word.text.as_str());
    let is_flag = |word: &&str| word.starts_with('-');
    // After a flag come its values, and after `test` the names of tests.
    let operands = rest().skip_while(is_flag).take_while(|word| !is_flag(word) && (*word != "test" || verb != "test"));
    let operands = operands.filter(|word| is_one_of(program, INTERPRETERS) || !word.contains(['/', '.', ' ']));
    let flag_looks = rest().filter(is_flag).any(|flag| has_part(flag, LOOKS_ONLY));
    std::iter::once(program).chain(operands.map(file_name)).find_map(|name| {
        let formats = parts(name).iter().any(|part| part.ends_with("fmt") || part.ends_with("format"));
        let hazard = MEANINGS.iter().find(|(list, _)| has_part(name, list)).map(|(_, hazard)| *hazard);
        let hazard = hazard.or((formats || name.contains("pre-commit")).then_some(Hazard::Rewrites))?;
        let looks = flag_looks || has_part(name, "check verify validate diff") || verb == "check";
        (hazard == Hazard::Serves || !looks).then_some(hazard)
    })
}

/// Whether a program in another language passes on a flag that rewrites files, and is not named as one that only looks.
pub fn passes_fix(path: &str, source: &str) -> bool {
    let passes = |line: &str| ["--fix", "--write"].iter().any(|flag| line.contains(flag)) && !line.contains("argv");
    !has_part(file_name(path), "check verify validate") && source.lines().any(passes)
}

fn has_part(name: &str, list: &str) -> bool {
    parts(name).iter().any(|part| is_one_of(part, list))
}

/// The words in `lint:fix` or `spotlessApply`.
fn parts(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, letter) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        spaced.extend((before.is_lowercase() && letter.is_uppercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(String::from).collect()
}
