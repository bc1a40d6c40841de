//! Finds secrets, and masks them in all that we store, show or send.
//! No secret spans lines: one that does is kept as its lines, so a stream never holds back a whole line.

use std::borrow::Cow;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::Value;

pub const MASK: &str = "[masked]";

/// Masking anything shorter would garble ordinary output.
const SHORTEST: usize = 6;

/// A name that ends in one of these, or holds one as a word, is a secret's.
const SECRET_WORDS: &str = "password passwd passphrase secret secrets token credential credentials apikey \
    privatekey secretkey accesskey authorization";
/// Words that mean a secret only on their own: `DB_PASS`, but not `BYPASS`.
const SHORT_SECRET_WORDS: &str = "pass pw pat auth salt cookie";
/// Last words of names that only tell about a secret, as in `TOKEN_FILE`.
const ABOUT_WORDS: &str = "file path dir url uri host name user username type mode method provider backend header \
    sock env helper command algorithm expiry ttl timeout limit length enabled domain endpoint issuer audience \
    region store prefix id";
/// What stands in for a secret in development, and is a common word in output.
const PLAIN_VALUES: &str = "localhost production development staging testing default enabled disabled required \
    optional undefined password secret changeme example placeholder postgres postgresql mariadb mongodb rabbitmq \
    docker bearer";
/// How well-known services start their tokens.
const TOKEN_PREFIXES: &str = "ghp_ gho_ ghs_ ghu_ github_pat_ glpat- sk- sk_live_ sk_test_ rk_live_ whsec_ xoxb- \
    xoxp- xapp- AKIA ASIA AIza npm_ pypi- hf_ eyJ";

#[derive(Default, Clone)]
pub struct Secrets {
    values: Vec<String>,
    matcher: OnceLock<AhoCorasick>,
}

/// Where a value was found. In a `no_read` file, looking random is enough; the environment is full of
/// harmless hashes and ids.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Environment,
    File,
}

/// Our own variables, which the checks inherit.
pub fn environment() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().map(|(name, value)| (name.display().to_string(), value.display().to_string()))
}

impl Secrets {
    /// The values that look like secrets in these variables and in these `no_read` files' texts.
    pub fn find(variables: impl Iterator<Item = (String, String)>, files: impl Iterator<Item = String>) -> Self {
        let mut secrets = Self::default();
        for (name, value) in variables {
            secrets.consider(&name, &value, Source::Environment);
        }
        for text in files {
            let text = text.trim_start_matches('\u{feff}').trim();
            match serde_json::from_str(text) {
                Ok(json @ (Value::Object(_) | Value::Array(_))) => secrets.scan_json("", &json),
                _ => secrets.scan_lines(&crate::text::with_line_feeds(text)),
            }
        }
        secrets.values.sort_unstable();
        secrets.values.dedup();
        secrets
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.matcher().filter(|matcher| matcher.is_match(text)) {
            Some(matcher) => matcher.replace_all(text, &vec![MASK; self.values.len()]).into(),
            None => text.into(),
        }
    }

    /// Masks output that arrives in pieces.
    pub fn stream(&self) -> SecretStream<'_> {
        let longest = self.values.iter().map(String::len).max().unwrap_or(0);
        SecretStream { secrets: self, longest, held: Vec::new() }
    }

    fn matcher(&self) -> Option<&AhoCorasick> {
        let build = || {
            let built = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.values);
            built.expect("the files that we read are far below the automaton's limit of 2^31 states")
        };
        (!self.values.is_empty()).then(|| self.matcher.get_or_init(build))
    }

    fn scan_json(&mut self, name: &str, json: &Value) {
        match json {
            Value::String(value) => self.consider(name, value, Source::File),
            Value::Array(items) => items.iter().for_each(|item| self.scan_json(name, item)),
            Value::Object(fields) => fields.iter().for_each(|(name, field)| self.scan_json(name, field)),
            _ => {}
        }
    }

    /// Dotenv, YAML, ini, TOML, netrc, PEM and bare tokens are all lines of a name and a value, or of a value alone.
    fn scan_lines(&mut self, text: &str) {
        let is_one_line = !text.contains('\n');
        for line in text.lines().map(|line| line.trim().trim_start_matches(['#', ';', ' '])) {
            if let Some((name, value)) = split_assignment(line) {
                self.consider(name, unquote(value), Source::File);
                continue;
            }
            let mut name = if is_one_line && !line.contains(' ') { "secret" } else { "" };
            for word in line.split_whitespace() {
                self.consider(name, word.trim_matches(['"', '\'', ',']), Source::File);
                name = if word == "password" { word } else { "" };
            }
        }
    }

    fn consider(&mut self, name: &str, value: &str, source: Source) {
        let value = value.trim();
        if value.len() < SHORTEST {
            return;
        }
        if value.starts_with("-----BEGIN") {
            let lines = value.lines().flat_map(|line| line.split("\\n"));
            return lines.filter(|line| !line.starts_with("-----")).for_each(|line| self.add(line));
        }
        if let Some(password) = url_password(value) {
            return self.add(password);
        }
        let is_secret = match strength(name) {
            Strength::Secret => true,
            Strength::Key if source == Source::File => value.len() >= 12 || mixes_letters_and_digits(value),
            Strength::Key => looks_random(value) || value.len() >= 12 && mixes_letters_and_digits(value),
            Strength::None if source == Source::File => looks_random(value) || has_token_prefix(value),
            Strength::None => has_token_prefix(value) && looks_random(value),
        };
        if is_secret && !is_path(value) {
            value.lines().for_each(|line| self.add(line.strip_prefix("Bearer ").unwrap_or(line)));
        }
    }

    fn add(&mut self, value: &str) {
        let value = value.trim();
        let is_number = value.len() < 10 && value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        let is_reference = value.starts_with("${") || value.starts_with("{{");
        if value.len() < SHORTEST || is_number || is_reference || is_among(value, PLAIN_VALUES) {
            return;
        }
        self.values.push(value.into());
        if value.contains(['"', '\\']) {
            // As JSON and most languages' debug output spell it.
            self.values.push(value.replace('\\', "\\\\").replace('"', "\\\""));
        }
    }
}

/// Gives what [`Secrets::mask`] would give for the whole, wherever the pieces are cut.
pub struct SecretStream<'a> {
    secrets: &'a Secrets,
    longest: usize,
    /// The end of the input so far, where a secret may have begun.
    held: Vec<u8>,
}

impl SecretStream<'_> {
    pub fn push(&mut self, bytes: &[u8], out: &mut dyn FnMut(&[u8])) {
        if self.longest == 0 {
            return out(bytes);
        }
        self.held.extend_from_slice(bytes);
        let tail = self.held.len().saturating_sub(self.longest - 1);
        self.release(memchr::memrchr(b'\n', &self.held[tail..]).map_or(tail, |at| tail + at + 1), out);
    }

    pub fn finish(&mut self, out: &mut dyn FnMut(&[u8])) {
        self.release(self.held.len(), out);
    }

    /// Passes on what starts before `settled`, which later input cannot change.
    fn release(&mut self, settled: usize, out: &mut dyn FnMut(&[u8])) {
        if settled == 0 {
            return;
        }
        let mut done = 0;
        let matches = self.secrets.matcher().into_iter().flat_map(|matcher| matcher.find_iter(&self.held));
        for found in matches.take_while(|found| found.start() < settled) {
            out(&self.held[done..found.start()]);
            out(MASK.as_bytes());
            done = found.end();
        }
        if done < settled {
            out(&self.held[done..settled]);
        }
        self.held.drain(..done.max(settled));
    }
}

/// How strongly a name says that its value is secret.
enum Strength {
    Secret,
    /// `STRIPE_KEY` is one and `SORT_KEY` is not: the value decides.
    Key,
    None,
}

fn strength(name: &str) -> Strength {
    let words = || name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    if words().next_back().is_some_and(|last| is_among(last, ABOUT_WORDS)) {
        return Strength::None;
    }
    let (mut strength, mut previous) = (Strength::None, "");
    for word in words() {
        let is_key = ends_with(word, "key") || ends_with(word, "keys");
        if SECRET_WORDS.split(' ').any(|secret| ends_with(word, secret))
            || is_among(word, SHORT_SECRET_WORDS)
            || is_key && is_among(previous, "api private access signing encryption master")
        {
            return Strength::Secret;
        }
        if is_key || is_among(word, "pwd dsn webhook") {
            strength = Strength::Key;
        }
        previous = word;
    }
    strength
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|entry| entry.eq_ignore_ascii_case(word))
}

fn ends_with(word: &str, end: &str) -> bool {
    word.len().checked_sub(end.len()).is_some_and(|start| word.as_bytes()[start..].eq_ignore_ascii_case(end.as_bytes()))
}

fn split_assignment(line: &str) -> Option<(&str, &str)> {
    let at = [line.find('='), line.find(": ")].into_iter().flatten().min()?;
    let value = line[at + 1..].trim();
    // Base64 ends in `=`, and a URL may hold one.
    (!value.trim_matches('=').is_empty() && !line[..at].contains("://")).then(|| (&line[..at], value))
}

/// A value without its quotes or its comment.
fn unquote(value: &str) -> &str {
    match value.chars().next() {
        Some(quote @ ('"' | '\'' | '`')) => {
            let inner = &value[1..];
            let closing = inner.match_indices(quote).find(|(at, _)| !inner[..*at].ends_with('\\'));
            closing.map_or(inner, |(at, _)| &inner[..at])
        }
        _ => value.split_once(" #").map_or(value, |(value, _)| value),
    }
}

fn url_password(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split(['/', ' ', '\n']).next()?;
    let user = authority.rsplit_once('@')?.0;
    user.split_once(':').map(|(_, password)| password).or(looks_random(user).then_some(user))
}

fn has_token_prefix(value: &str) -> bool {
    value.len() >= 16 && TOKEN_PREFIXES.split(' ').any(|prefix| value.starts_with(prefix)) && !value.contains(' ')
}

fn mixes_letters_and_digits(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit()) && text.bytes().any(|byte| byte.is_ascii_alphabetic())
}

/// Whether some stretch switches between digits, capitals and small letters more often than names do.
fn looks_random(value: &str) -> bool {
    let switches = |run: &str| {
        let is_switch = |pair: &&[u8]| {
            pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
        };
        run.as_bytes().windows(2).filter(is_switch).count()
    };
    let is_random = |run: &str| match run.len() {
        0..10 => false,
        10..20 => switches(run) >= 3 && mixes_letters_and_digits(run),
        _ => switches(run) >= 5 || mixes_letters_and_digits(run),
    };
    let runs = || value.split(|c: char| !c.is_ascii_alphanumeric() && c != '+');
    let is_mixed_throughout = || runs().filter(|run| mixes_letters_and_digits(run)).map(switches).sum::<usize>() >= 5;
    !value.contains(' ') && (runs().any(is_random) || is_mixed_throughout())
}

fn is_path(value: &str) -> bool {
    // One base64 key in 64 starts with a slash.
    let is_base64 = || {
        let capitals = value.bytes().filter(u8::is_ascii_uppercase).count();
        capitals * 5 > value.len() && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
    };
    ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start)) && !is_base64()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_file(text: &str) -> Vec<String> {
        Secrets::find(std::iter::empty(), std::iter::once(text.to_owned())).values
    }

    fn in_variable(name: &str, value: &str) -> Vec<String> {
        Secrets::find(std::iter::once((name.into(), value.into())), std::iter::empty()).values
    }

    #[test]
    fn secrets_are_found_in_each_format() {
        for (text, secret) in [
            ("\u{feff}PORT=3000\r\nexport DB_PASS='open sesame' # old\r\n", "open sesame"),
            ("# keys\rDB_PASS=swordfish\rPORT=3000\r", "swordfish"),
            ("DEBUG=true\nSTRIPE=a8Fk29xLq0Zr7 # live\n", "a8Fk29xLq0Zr7"),
            ("DATABASE_URL=postgres://app:hunter2@localhost:5432/app?ssl=1\n", "hunter2"),
            (r#"{"db": {"clientSecret": "swordfish", "host": "db1.example.com"}}"#, "swordfish"),
            ("db:\n  password: \"swordfish\"\n  region: us-east-1\n", "swordfish"),
            ("[default]\naws_secret_access_key = /Jalr9UtnFEMI+K7MDENG\n", "/Jalr9UtnFEMI+K7MDENG"),
            ("-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQ==\n-----END KEY-----\n", "MIIEvQIBADANBgkqhkiG9w0BAQ=="),
            ("KEY=\"-----BEGIN KEY-----\\nMIIEvQIBAD\\n-----END KEY-----\"", "MIIEvQIBAD"),
            ("machine example.com login dev password swordfish\n", "swordfish"),
            ("MAPS_KEY=notforsharing\nOTHER=x", "notforsharing"),
            ("THING=s3cr3t-v4lue\n", "s3cr3t-v4lue"),
            ("correct-horse\n", "correct-horse"),
        ] {
            assert_eq!(in_file(text), [secret], "{text}");
        }
        assert_eq!(in_variable("PGPASSWORD", "swordfish"), ["swordfish"]);
        assert_eq!(in_variable("CI_THING", "ghp_a8Fk29xLq0Zr7a8Fk2"), ["ghp_a8Fk29xLq0Zr7a8Fk2"]);
    }

    #[test]
    fn ordinary_values_are_not_secrets() {
        for (name, value) in [
            ("AUTH", "true"),
            ("MAX_TOKEN", "100000"),
            ("HOST", "localhost"),
            ("SECRET", "production"),
            ("PATH", "/usr/bin:/opt/a8Fk29xLq0Zr7/bin"),
            ("PWD", "/tmp/a8Fk29xLq0Zr7"),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/key.json"),
            ("POSTGRES_PASSWORD", "postgres"),
            ("SORT_KEY", "created_at"),
            ("GIT_AUTHOR_NAME", "Developer"),
            ("TOKEN_URL", "https://example.com/token"),
            ("MODEL", "some-model-3-5-20241022"),
        ] {
            assert!(in_variable(name, value).is_empty() && in_file(&format!("{name}={value}\n")).is_empty(), "{name}");
        }
        assert!(in_variable("GITHUB_SHA", "53e90c6a1b2c3d4e5f60718293a4b5c6d7e8f901").is_empty());
    }

    #[test]
    fn a_stream_masks_as_the_whole_does_wherever_it_is_cut() {
        let values = ["abcabc", "abcabcab", "cabbacé"];
        let secrets = Secrets::find(values.iter().map(|value| ("TOKEN".into(), value.to_string())), std::iter::empty());
        assert_eq!(secrets.mask("x abcabcab y"), "x [masked] y");
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text: String = (0..20).map(|_| random.choice(["abc", "ab", "cabbac", "é", "\n"]).unwrap()).collect();
            let (mut stream, mut masked) = (secrets.stream(), Vec::new());
            for piece in text.as_bytes().chunks(random.usize(1..12)) {
                stream.push(piece, &mut |bytes| masked.extend_from_slice(bytes));
            }
            stream.finish(&mut |bytes| masked.extend_from_slice(bytes));
            assert_eq!(String::from_utf8(masked).unwrap(), secrets.mask(&text));
        }
    }

    #[test]
    fn no_text_yields_a_secret_that_is_short_or_spans_lines() {
        let pieces =
            ["TOKEN", "=", ": ", "\"", "'", "\\", "\n", "é", "://", "@", ":", "a8Fk29xLq0", " #", "-----BEGIN"];
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let text: String = (0..random.usize(..12)).map(|_| random.choice(pieces).unwrap()).collect();
            let found = [in_file(&text), in_variable("TOKEN", &text)].concat();
            assert!(found.iter().all(|value| value.len() >= SHORTEST && !value.contains('\n')), "{text:?}");
        }
    }
}
