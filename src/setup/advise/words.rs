//! Sentences as tokens, and a cursor that reads phrases, paths and commands off them.
//!
//! A list of phrases is one string, with `|` between them.

use crate::setup::detect::is_one_of;

/// Longer runs of text are not sentences, and are not read.
const MAX_TOKENS: usize = 200;
const CONDITIONS: &str = "if|when|whenever|unless|except|without|while|until|during|otherwise|in that case|in this case|\
    for now|in general|generally|usually|normally|typically|ideally|where possible|as needed|other than|apart from|outside|\
    optional|optionally|for example|e.g|but";
/// They have the form of a condition, and leave nothing out.
pub const ANY_OCCASION: &str = "when committing|when pushing|when making changes|when writing code|when working in this repo|when working in this repository";
/// Programs that make an unquoted word the start of a command.
const PROGRAMS: &str = "git gh npm npx pnpm yarn bun bunx deno node pip pip3 pipx uv uvx poetry conda python python3 pytest \
    ruff mypy pyright black tox nox cargo go gofmt golangci-lint make just mise task mvn gradle tsc eslint biome prettier \
    vitest jest docker docker-compose kubectl helm terraform rm sudo chmod pkill killall dotnet composer php bundle rake rails \
    rspec rubocop mix swift flutter dart prisma drizzle-kit supabase vercel wrangler firebase alembic turbo nx bash sh \
    pre-commit shellcheck mage forge prek flake8 swiftlint xcodebuild zig bazel hatch pdm poe pixi vp phpstan \
    isort pylint basedpyright staticcheck govulncheck oxlint oxfmt stylelint changeset";
/// Words that end an unquoted command.
const PROSE: &str = "before after and or to when if unless first in on at for with without from so as because instead hooks hook checks scripts \
    directly manually ever locally then yourself here that which is are must should will the a an it commands command \
    every each prior sure please again not never always use but during while until except pass passes \
    succeed succeeds only suite +";
const EXTENSIONS: &str = "json toml yaml yml lock lockb md txt ts tsx js jsx mjs cjs py rs go java kt rb php cs swift dart c h \
    cpp sql proto css scss html xml ini cfg conf env pem key sum mod sh snap prisma graphql pbxproj csv";

#[derive(Debug, Clone)]
pub struct Token {
    pub text: String,
    /// In lower case, and empty for code.
    pub word: String,
    pub is_code: bool,
}

impl Token {
    /// Whether it ends a clause.
    pub fn is_break(&self) -> bool {
        is_one_of(&self.word, "; : — ( ) ! .")
    }

    /// The glob for the files that end so, if it is an ending such as `.snap`.
    pub fn ending(&self) -> Option<String> {
        let is_ending = self.text.starts_with('.') && !self.text.starts_with(".env") && !self.text.contains(['/', '*']);
        (is_ending && has_extension(&self.text)).then(|| format!("*{}", self.text))
    }

    /// The path or glob that it spells, judged by its form.
    pub fn path(&self) -> Option<&str> {
        let path = self.text.trim_start_matches('@').trim_start_matches("./");
        let name = path.rsplit('/').next().unwrap_or(path);
        let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-*{},[]".contains(c))
            && path.contains(char::is_alphanumeric)
            && path.contains('{') == path.contains(',');
        let is_dotfile = name.starts_with('.') && name.len() > 3;
        let is_nested = path.contains('/') && (self.is_code || path.ends_with(['/', '*']) || path.starts_with("src/"));
        let is_code_name = is_one_of(&name.to_lowercase(), "process.env import.meta.env node.js next.js vue.js");
        (is_plain && !is_code_name && !path.contains("..") && (has_extension(name) || is_dotfile || is_nested))
            .then_some(path)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Sentence {
    pub text: String,
    pub tokens: Vec<Token>,
}

pub fn sentences(text: &str) -> Vec<Sentence> {
    let mut all = vec![Sentence::default()];
    for (index, part) in text.replace('’', "'").replace(['—', '–', '→'], " — ").split('`').enumerate() {
        let is_code = index % 2 == 1;
        for piece in if is_code { vec![part] } else { part.split_inclusive(char::is_whitespace).collect() } {
            let Some(sentence) = all.last_mut() else { continue };
            if is_code {
                sentence.text += &format!("`{piece}`");
                sentence.tokens.push(Token { text: piece.trim().to_owned(), word: String::new(), is_code });
                continue;
            }
            if !piece.trim().is_empty() || !sentence.text.ends_with(' ') {
                sentence.text += piece;
            }
            sentence.tokens.extend(tokens(piece.trim()));
            if piece.trim_end().trim_end_matches([')', '"']).ends_with(['.', '!', '?'])
                && !piece.trim_end().ends_with("/...")
                && !piece.contains("e.g")
                && !piece.contains("i.e")
            {
                all.push(Sentence::default());
            }
        }
    }
    all.retain(|sentence| (1..=MAX_TOKENS).contains(&sentence.tokens.len()));
    all.iter_mut().for_each(|sentence| sentence.text = sentence.text.trim().to_owned());
    all
}

/// A word, with the punctuation around it apart. Quotes and pictures say nothing here.
fn tokens(piece: &str) -> Vec<Token> {
    let token = |text: &str| Token { text: text.to_owned(), word: text.to_lowercase(), is_code: false };
    if is_one_of(piece, "- -- — ->") {
        return vec![token("—")];
    }
    let is_inner = |c: char| c.is_alphanumeric() || "/*_-+&@<>~".contains(c);
    let end = piece.trim_end_matches(|c| !is_inner(c)).len();
    // The dots of Go's `./...` are no full stop.
    let end = if piece[..end].ends_with('/') && piece[end..].starts_with("...") { end + 3 } else { end };
    let start = end - piece[..end].trim_start_matches(|c| !is_inner(c) && c != '.').len();
    let marks = |text: &str| text.matches([';', ':', '(', ')', '!', '.', ',', '?']).map(token).collect::<Vec<_>>();
    [
        marks(&piece[..start]),
        (start < end).then(|| token(&piece[start..end])).into_iter().collect(),
        marks(&piece[end..]),
    ]
    .concat()
}

impl Sentence {
    pub fn at(&self, start: usize) -> Cursor<'_> {
        Cursor { rest: &self.tokens[start.min(self.tokens.len())..] }
    }

    pub fn has(&self, phrases: &str) -> bool {
        self.at(0).has(phrases)
    }

    pub fn has_condition(&self) -> bool {
        self.has_proviso()
            || (self.has("only")
                && !self.has("only use|use only|, only|only — never|only , never|only ; never|only ( never"))
    }

    /// A condition other than "only".
    pub fn has_proviso(&self) -> bool {
        self.has_as_condition(CONDITIONS)
    }

    /// "Even when" and "when committing" leave nothing out.
    fn has_as_condition(&self, phrases: &str) -> bool {
        let is_concession = |at: usize| at > 0 && self.tokens[at - 1].word == "even";
        (0..self.tokens.len())
            .any(|at| self.at(at).take(phrases) && !self.at(at).take(ANY_OCCASION) && !is_concession(at))
    }

    /// Whether, as the lead of a list, it limits when the items apply.
    pub fn sets_condition(&self) -> bool {
        self.has_as_condition("if|unless|when|while|during|example|examples") && self.text.ends_with(':')
    }

    pub fn sounds_like_a_rule(&self) -> bool {
        self.tokens.len() > 2 && self.has("never|always|must|do not|don't|avoid|prefer")
    }

    /// The sentence that a lead such as "Never edit:" makes with an item of its list.
    pub fn continued_by(&self, item: &Self) -> Option<Self> {
        let mut tokens = self.tokens.clone();
        // An aside in brackets is closed, and no item continues it.
        while tokens.pop_if(|token| token.is_break() && token.word != ")").is_some() {}
        // A full stop ends a statement; it introduces only code.
        if self.text.ends_with('.') && !matches!(&item.tokens[..], [only] if only.is_code) {
            return None;
        }
        tokens.extend(item.tokens.iter().cloned());
        Some(Self { text: format!("{} {}", self.text, item.text), tokens })
    }

    /// Where each clause starts.
    pub fn clause_starts(&self) -> impl Iterator<Item = usize> {
        let opens = |before: &Token| before.is_break() || is_one_of(&before.word, ", and so");
        (0..self.tokens.len()).filter(move |at| *at == 0 || opens(&self.tokens[at - 1]))
    }

    /// The code in it that is a command.
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        let is_run = |at: usize| {
            at > 0
                && is_one_of(&self.tokens[at - 1].word, "run rerun re-run use via by with")
                && self.tokens[at].text.contains(' ')
                && self.tokens[at].text.starts_with(char::is_lowercase)
                && !self.tokens[at].text.contains(['(', '{', '='])
        };
        let found = self
            .tokens
            .iter()
            .enumerate()
            .filter(move |(at, token)| token.is_code && (is_command(&token.text) || is_run(*at)));
        found.map(|(_, token)| token.text.as_str())
    }
}

pub fn has_extension(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| is_one_of(extension, EXTENSIONS) || extension == "*")
}

/// Whether a part of `command`, such as the `fix` of `lint:fix`, is in `list`.
pub fn has_word(command: &str, list: &str) -> bool {
    command.split(|c: char| !c.is_alphanumeric()).any(|word| is_one_of(word, list))
}

pub fn is_command(code: &str) -> bool {
    let program = code.split(' ').find(|word| !word.contains('=') && !word.is_empty()).unwrap_or_default();
    is_one_of(program, PROGRAMS)
        || (program.starts_with("./")
            && !["/", ".md", ".json", ".toml", ".yml", ".yaml", ".txt"].iter().any(|end| program.ends_with(end)))
        || (program == "cd" && code.contains("&&"))
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub rest: &'a [Token],
}

impl<'a> Cursor<'a> {
    /// Moves past the longest of these phrases that comes next.
    pub fn take(&mut self, phrases: &str) -> bool {
        let Some(Token { word: first, .. }) = self.rest.first() else { return false };
        let length = |phrase: &str| {
            if !phrase.starts_with(first) {
                return None;
            }
            let mut next = self.rest.iter();
            phrase
                .split(' ')
                .try_fold(0, |length, word| next.next().filter(|token| token.word == word).map(|_| length + 1))
        };
        let longest = phrases.split('|').filter_map(length).max();
        self.rest = &self.rest[longest.unwrap_or(0)..];
        longest.is_some()
    }

    /// Whether one of these phrases is anywhere in the rest.
    pub fn has(self, phrases: &str) -> bool {
        (0..self.rest.len()).any(|start| Self { rest: &self.rest[start..] }.take(phrases))
    }

    pub fn skip(&mut self, phrases: &str) {
        while self.take(phrases) {}
    }

    pub fn next_if<T>(&mut self, read: impl FnOnce(&'a Token) -> Option<T>) -> Option<T> {
        let (first, rest) = self.rest.split_first()?;
        let value = read(first)?;
        self.rest = rest;
        Some(value)
    }

    pub fn at_clause_end(&self) -> bool {
        self.rest.first().is_none_or(Token::is_break)
    }

    /// A command in backticks, or one that starts with a well-known program.
    pub fn command(&mut self) -> Option<String> {
        if let Some(code) = self.next_if(|token| token.is_code.then_some(&token.text)) {
            return Some(code.clone());
        }
        self.rest.first().filter(|first| is_command(&first.text) && first.text == first.word)?;
        let is_part =
            |token: &&Token| !token.is_code && !token.is_break() && token.word != "," && !is_one_of(&token.word, PROSE);
        let words: Vec<&str> = self.rest.iter().take_while(is_part).map(|token| token.text.as_str()).collect();
        self.rest = &self.rest[words.len()..];
        Some(words.join(" "))
    }

    /// One or more items, with commas, "and" or "or" between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Vec<T> {
        let (mut items, mut ahead) = (Vec::new(), *self);
        while let Some(next) = item(&mut ahead) {
            items.push(next);
            *self = ahead;
            if !ahead.take(",|or|and|nor|, or|, and|/|+|&|then|, then|and then") {
                break;
            }
        }
        items
    }
}
