//! Which code spans in a requirement are to be run, and expected to succeed.
//!
//! A span is run only when the words around it say so. In doubt it goes to the judge: running
//! "`rm -rf build` must be refused" would do harm, and prove nothing.

use std::sync::LazyLock;

use regex::Regex;

use super::blocks::LITERAL_BACKTICK;
use super::pattern;

#[derive(Debug, Clone, PartialEq)]
pub enum Run {
    Command(String),
    /// A test's name, id, file or folder.
    Test(String),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Named {
    pub runs: Vec<Run>,
    /// The requirement also claims something that they do not show.
    pub says_more: bool,
}

/// A longer text is a description, whatever it mentions.
const MAX_BYTES: usize = 4000;

pattern!(
    SUCCEEDS,
    r"(?ix)^ [\s,:;)→—–-]* ([\w\ ]{1,20}:\ )?
    ((then|it|they|the|this|command|tests?|suite|script|all|both|must|should|shall|will|still|always|now|(has|have|needs?|continues?)\ to|exists?\ and)\ )*
    (   pass(es|ing)? | succeeds? | (is|are|be|stays?|remains?)\ (green|clean|passing|successful)
      | (exits?|returns?|exit\ (code|status):?(\ is)?)(\ with)?(\ an?)?(\ (exit\ )?(code|status)(\ of)?)?\ `?(0|zero)\b`?
      | (exits?|runs?|completes?|builds?|finish(es)?)\ (successfully|cleanly|clean|green|without\ (errors?|failures?))
      | (reports?|finds?|shows?|has|gives?)\ (no|zero|0)\ (errors?|issues|problems|failures|findings|violations)
    ) (\ (cleanly|locally|too|successfully|(with\ no|without)\ (errors?|failures?)|\(exit\ (code\ )?0\)))* ($|[\s.,;:)!])"
);
pattern!(JOINER, r"(?i)^\s*(,|,? ?and|&)\s*$");
pattern!(
    PROVES,
    r"(?ix)(^|[.;:,(—–]|\ -\ )\s* (how\ to\ |(as|is)\ )?
    (verify|verified|verification|check|checked|tests?|tested|covered|prove[dn]|proof|validated?|validation|acceptance|run)
    (\ (it|command))? (\ (by|with|via|using|in))? (\ running)? :? \s*$"
);
pattern!(STANDS_APART, r"(^|[.;:(—–→]|\ -)\s*$");
pattern!(PASSES_WITH, r"(?i)\b(pass(es)?|succeeds?|clean|green) (with|under|via|using|when (running|run with))\s*$");
pattern!(
    ONLY_SHOWS,
    r"(?i)\b(examples?|e\.g\.|such as|like|inputs?|outputs?|defaults?|prints?|shows?|mentions?|says|blocked|refused|allowed)\W*$"
);
pattern!(EXPECTS, r"(?i); (expect\w*|output|result)[\w ]*:");
pattern!(ENDS_CLAUSE, r"^\s*\)?\s*([.;]|$)");
pattern!(CLAUSE_BREAK, r"[.;:(—–]\s| - |\(");
pattern!(NEGATES, r"(?i)\b(not|never|no longer|cannot|nor|neither)\b|n['’]t\b");
pattern!(
    FAILS,
    r"(?i)\b(fail(s|ing)?|refus\w+|reject\w*|block(s|ed)?|den(y|ies|ied)|forbid\w*|non-?zero|never|must not|(exits?|code|status):? (with )?(code |status )?`?[1-9])"
);
pattern!(CONDITION, r"(?i)\b(if|when|unless|after|before|once|until|while|with|without)\b");
pattern!(WHEN_RUN, r"(?i)^when (i|we|you) run\s*$");
pattern!(ALSO, r"(?i)\w{2}.*\band\s*$");
pattern!(
    TEST,
    r"(?x)^( test_\w+ | Test[A-Z_]\w*(/\w+)? | [\w./-]+\.py::\S+ | (\w+::)*(tests?::\w+|test_\w+)
      | ([\w.-]+/)* (test_[\w-]+\.py | [\w.-]+(_test\.(py|go)|\.(test|spec)\.[cm]?[jt]sx?))
      | ([\w.-]+/)* (tests?|__tests__)/([\w-]+/)*([\w-]+(\.rs)?)? )$"
);
pattern!(
    UNQUOTED,
    r"(^|\s|\()([\w./-]+\.py::[\w:]+|[\w./-]*\btest_\w+(?:\.py)?|(?:cargo|npm|make) test|pytest)(\s|\)|\.?$)"
);
pattern!(
    VERIFIER,
    r"(?x)^ (cd\ \S+\ &&\ )? (\w+=\S*\ )*
    ((uv|poetry|pdm|hatch|pipenv)\ run\ |npx\ |bunx\ |(pnpm|bundle)\ exec\ |python[\d.]*\ -m\ )?
    (   pytest | unittest | tox | nox | mypy | pyright | flake8 | pylint | ruff\ check | tsc | eslint | jest | vitest | mocha
      | rspec | phpunit | ctest | shellcheck | golangci-lint | true | false | test\ \S+ | \[ | grep\ \S+ | node\ --test
      | (cargo|go|dotnet|deno|swift|mix|mvn|gradle|\./gradlew|\./mvnw)\ (test|nextest|check|clippy|vet|build|verify|lint)
      | (npm|pnpm|yarn|bun|make|just|task)\ (run\ )?(test|lint|check|typecheck|build|verify)[\w:-]*
      | \S+\ .*--check
      | ((ba)?sh\ |python[\d.]*\ |node\ |\./)\S*(test|check|lint|verify)\S*
    ) (\ |$)"
);
pattern!(PROGRAM, r"^(\w+=\S* )*(! )?([a-z][\w.+-]* \S|\[ |[\w.-]*/[\w./-]+( |$)|make$)");
pattern!(PLACEHOLDER, r"<[\w -]+>|…| \.\.\.( |$)|\\$|(^| )\{\w+\}|\[[A-Z-]+\]");
pattern!(
    HARMFUL,
    r"(?x)(^|[\s;&|(/'\x22:])(
        rm | rmdir | mv | dd | mkfs\S* | shred | sudo | kill | pkill | killall | shutdown | reboot | chmod | chown | truncate
      | push | publish | deploy | destroy | delete | drop | purge | prune | uninstall | --force | --fix | --write | -delete
      | git\ (reset|clean|checkout|restore|stash|commit|rebase|merge|switch) | donegate
    )($|[\s;&|)'\x22]) | \|\s*(ba)?sh\b"
);

/// Whether `command` is of a kind that exists to check things: a test runner, linter or build.
pub(super) fn is_verifier(command: &str) -> bool {
    VERIFIER.is_match(command) && is_safe(command)
}

fn is_safe(command: &str) -> bool {
    !HARMFUL.is_match(command) && !PLACEHOLDER.is_match(command) && !command.contains(LITERAL_BACKTICK)
}

pub(super) fn speaks_of_failure(words: &str) -> bool {
    FAILS.is_match(words)
}

pub(super) fn find(requirement: &str) -> Named {
    let mut named = Named::default();
    if requirement.len() > MAX_BYTES {
        return named;
    }
    let text =
        if requirement.contains('`') { requirement.into() } else { UNQUOTED.replace_all(requirement, "$1`$2`$3") };
    let ticks: Vec<usize> = text.match_indices('`').map(|(at, _)| at).collect();
    let spans: Vec<(usize, usize)> = ticks.as_chunks::<2>().0.iter().map(|pair| (pair[0], pair[1] + 1)).collect();
    // In "`a` and `b` pass", the words around the list speak for each.
    let lists: Vec<_> = spans.chunk_by(|a, b| JOINER.is_match(&text[a.1..b.0])).collect();
    let mut accounted_for = 0;
    for (index, list) in lists.iter().enumerate() {
        let (start, end) = (list[0].0, list[list.len() - 1].1);
        let (before, after) = (&text[accounted_for.min(start)..start], &text[end..]);
        let codes = list.iter().map(|(start, end)| text[start + 1..end - 1].trim().trim_start_matches("$ "));
        let runs: Vec<Run> = codes.filter_map(|code| to_run(code, before, after)).collect();
        if runs.is_empty() {
            continue;
        }
        let claim = SUCCEEDS.find(after).map(|claim| claim.end());
        accounted_for = end + claim.unwrap_or(0);
        let is_last = lists[index + 1..].iter().all(|later| later[0].0 < accounted_for);
        let goes_on = text[accounted_for..].contains(char::is_alphanumeric) && !text[..accounted_for].ends_with(';');
        named.says_more = named.says_more || runs.len() < list.len() || ALSO.is_match(before);
        named.runs.extend(runs);
        if is_last {
            named.says_more |= if claim.is_some() { goes_on } else { EXPECTS.is_match(after) };
            return named;
        }
    }
    named.says_more = !named.runs.is_empty();
    named
}

fn to_run(code: &str, before: &str, after: &str) -> Option<Run> {
    let is_test = TEST.is_match(code);
    let only_checks = is_test || is_verifier(code);
    let clause = CLAUSE_BREAK.split(before).last().unwrap_or_default();
    if !(only_checks || (PROGRAM.is_match(code) && is_safe(code))) || NEGATES.is_match(clause) {
        return None;
    }
    let is_meant = match SUCCEEDS.find(after) {
        // Any other program may succeed only in a state that the sentence sets up.
        Some(claim) => {
            let rest =
                after[claim.as_str().trim_end_matches(['.', ';', ':']).len()..].split(['.', ';', ':', '(']).next()?;
            let sets_up = CONDITION.is_match(clause) || before.to_lowercase().contains("given");
            let stops_there = rest.trim().is_empty() || rest.trim_start().starts_with("and ");
            only_checks || (stops_there && (!sets_up || WHEN_RUN.is_match(before)))
        }
        None => {
            let is_value = matches!(code, "true" | "false") && !before.is_empty();
            let stands_apart = STANDS_APART.is_match(before) && !after.contains(char::is_alphanumeric);
            let goes_with_the_claim =
                !is_value && !ONLY_SHOWS.is_match(before) && (stands_apart || PASSES_WITH.is_match(before));
            let is_offered = PROVES.is_match(before) || (only_checks && goes_with_the_claim);
            is_offered && ENDS_CLAUSE.is_match(after) && !FAILS.is_match(after)
        }
    };
    is_meant.then(|| if is_test { Run::Test(code.into()) } else { Run::Command(code.into()) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(requirement: &str) -> Vec<String> {
        let show = |run| match run {
            Run::Command(command) => command,
            Run::Test(test) => format!("test {test}"),
        };
        find(requirement).runs.into_iter().map(show).collect()
    }

    #[test]
    fn a_command_that_is_said_to_succeed_is_run() {
        for (requirement, expected) in [
            ("`pytest -q tests/auth` passes", &["pytest -q tests/auth"][..]),
            ("Running `mytool --version` must exit with code 0.", &["mytool --version"]),
            ("`sh ok.sh` exits `0`", &["sh ok.sh"]),
            ("`ruff check .` and `mypy src` are clean", &["ruff check .", "mypy src"]),
            ("`make lint` passes and `make test` passes", &["make lint", "make test"]),
            ("Totals never go negative (`cargo test totals`)", &["cargo test totals"]),
            ("Lint is clean: `$ npm run lint`", &["npm run lint"]),
            ("Bad rows are rejected; Verify: `./rows.sh`; Notes: slow", &["./rows.sh"]),
            ("Command: `tool sum 1 2`; Expected: exit 0", &["tool sum 1 2"]),
            ("When I run `./build.sh` Then it succeeds", &["./build.sh"]),
            ("Given a clean clone When I run `go test ./...` Then it passes", &["go test ./..."]),
            ("`test -f out.txt`", &["test -f out.txt"]),
            ("All tests pass when running `npm test`", &["npm test"]),
            ("cargo test passes", &["cargo test"]),
            ("Rounds half up, covered by `test_rounding`.", &["test test_rounding"]),
            ("tests/test_cart.py::test_total passes", &["test tests/test_cart.py::test_total"]),
            ("All tests in `tests/auth` pass", &["test tests/auth"]),
        ] {
            assert_eq!(runs(requirement), expected, "{requirement}");
            assert!(!find(requirement).says_more, "{requirement}");
        }
    }

    #[test]
    fn other_code_spans_are_left_to_the_judge() {
        for requirement in [
            "`rm -rf build` must be refused",
            "`rm -rf build` succeeds",
            "`git push origin main` succeeds",
            "`tool --bad` exits 2",
            "`tool --version` prints the version",
            "`tool import <file>` succeeds",
            "`tool import a.csv` succeeds when the file is empty",
            "Given no config When I run `tool start` Then it succeeds",
            "`shutdown` succeeds",
            "`login` succeeds",
            "`total([])` returns 0",
            "`GET /health` succeeds",
            "`tool run` passes its arguments on",
            "The hook must run `cargo test`",
            "Never run `make test`",
            "`pytest` must not pass",
            "Command: `pytest --bad`; Expected: exit code 4",
            "`tool init`",
            "Input: `make test`; Decision: allow",
            "It detects runners, for example: `pytest`",
            "The default is: `true`",
            "`src/cart.py` has a docstring",
        ] {
            assert_eq!(runs(requirement), [""; 0], "{requirement}");
        }
    }

    #[test]
    fn a_further_claim_still_needs_the_judge() {
        for requirement in [
            "`pytest` passes and the README explains the flag",
            "Verify: `pytest`; Expected: 3 tests run",
            "The README is updated and `pytest` passes",
            "`pytest` passes and `tool --bad` exits 2",
        ] {
            assert_eq!(find(requirement), Named { runs: vec![Run::Command("pytest".into())], says_more: true });
        }
    }
}
