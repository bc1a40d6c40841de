//! Whether a value is a secret, going by its name and its looks.

use std::ops::Range;

/// Masking anything shorter would garble ordinary output.
pub(super) const SHORTEST: usize = 6;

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

/// Where a value was found. In a `no_read` file, looking random is enough; the environment is full of
/// harmless hashes and ids.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Environment,
    File,
}

/// What to mask of `value`, in each way that output may spell it.
pub(super) fn secrets_in(name: &str, value: &str, source: Source) -> Vec<String> {
    let mut spellings = Vec::new();
    for secret in secret_parts(name, value.trim(), source).into_iter().map(str::trim).filter(|part| !is_plain(part)) {
        spellings.push(secret.into());
        if secret.contains(['"', '\\']) {
            // As JSON and most languages' debug output spell it.
            spellings.push(secret.replace('\\', "\\\\").replace('"', "\\\""));
        }
    }
    spellings
}

fn secret_parts<'a>(name: &str, value: &'a str, source: Source) -> Vec<&'a str> {
    if value.len() < SHORTEST {
        return Vec::new();
    }
    if value.starts_with("-----") {
        let lines = value.lines().flat_map(|line| line.split("\\n"));
        return lines.filter(|line| !line.starts_with("-----")).collect();
    }
    if let Some(password) = url_password(value) {
        return vec![password];
    }
    let is_secret = match strength(name) {
        Strength::Secret => true,
        Strength::Key if source == Source::File => value.len() >= 12 || mixes_letters_and_digits(value),
        Strength::Key => looks_random(value) || value.len() >= 12 && mixes_letters_and_digits(value),
        Strength::None if source == Source::File => looks_random(value) || has_token_prefix(value),
        Strength::None => has_token_prefix(value) && looks_random(value),
    };
    let lines = (if is_secret && !is_path(value) { value } else { "" }).lines();
    lines.map(|line| line.strip_prefix("Bearer ").unwrap_or(line)).collect()
}

fn is_plain(value: &str) -> bool {
    let is_number = value.len() < 10 && value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let is_reference = value.starts_with("${") || value.starts_with("{{");
    value.len() < SHORTEST || is_number || is_reference || is_among(value, PLAIN_VALUES)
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

/// How often `run` goes between digits and letters, or from a small letter to a capital.
fn switches(run: &str) -> usize {
    let is_switch = |pair: &&[u8]| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
    };
    run.as_bytes().windows(2).filter(is_switch).count()
}

fn runs(value: &str) -> impl DoubleEndedIterator<Item = &str> {
    value.split(|c: char| !c.is_ascii_alphanumeric() && c != '+')
}

fn is_random_run(run: &str) -> bool {
    match run.len() {
        0..10 => false,
        10..20 => switches(run) >= 3 && mixes_letters_and_digits(run),
        _ => switches(run) >= 5 || mixes_letters_and_digits(run),
    }
}

/// Whether some stretch switches more often than names do.
fn looks_random(value: &str) -> bool {
    let is_mixed_throughout =
        || runs(value).filter(|run| mixes_letters_and_digits(run)).map(switches).sum::<usize>() >= 5;
    !value.contains(' ') && (runs(value).any(is_random_run) || is_mixed_throughout())
}

/// A secret that looks random, less the words that every token of its kind starts with. It is 8 bytes or more.
pub(super) fn random_part(secret: &str) -> Option<Range<usize>> {
    let is_random = |run: &&str| is_random_run(run) || switches(run) >= 2 && mixes_letters_and_digits(run);
    let start = secret.find(runs(secret).find(is_random)?)?;
    (looks_random(secret) && secret.len() - start >= 8).then_some(start..secret.len())
}

/// Whether it could be the name of a project or of a folder.
pub(super) fn is_wordlike(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)) && !looks_random(value)
}

/// Whether a piece of a secret is too long and too mixed to turn up by chance.
pub(super) fn is_no_word(piece: &str) -> bool {
    piece.len() >= 10 && (mixes_letters_and_digits(piece) || switches(piece) >= 2)
}

fn is_path(value: &str) -> bool {
    // One base64 key in 64 starts with a slash.
    let is_base64 = || {
        let capitals = value.bytes().filter(u8::is_ascii_uppercase).count();
        capitals * 5 > value.len() && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
    };
    ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start)) && !is_base64()
}
