//! Finds secrets in output: whole, or as the ends that a test runner leaves of a long string, `9f86d081884c...`.

use std::collections::HashMap;
use std::ops::Range;

use aho_corasick::{AhoCorasick, Input, MatchKind};

use super::looks;

/// A shorter secret is not abridged by any tool.
const SHORTEST_ABRIDGED: usize = 16;
/// How much of each end is looked for. A match then grows for as long as it agrees with the secret.
const END_BYTES: usize = 8;

#[derive(Clone)]
pub(super) struct Matcher {
    /// Of the secrets, and after them of their ends.
    automaton: AhoCorasick,
    secrets: Vec<String>,
    /// For each end, the secrets that have it and where.
    ends: HashMap<Vec<u8>, Vec<(usize, usize)>>,
}

impl Matcher {
    pub fn new(secrets: &[String]) -> Self {
        let mut ends = HashMap::<_, Vec<_>>::new();
        for (index, secret) in secrets.iter().enumerate() {
            let part = looks::random_part(secret).filter(|_| secret.len() >= SHORTEST_ABRIDGED && secret.is_ascii());
            for at in part.into_iter().flat_map(|part| [part.start, part.end - END_BYTES]) {
                ends.entry(secret.as_bytes()[at..at + END_BYTES].to_vec()).or_default().push((index, at));
            }
        }
        let patterns = secrets.iter().map(String::as_bytes).chain(ends.keys().map(Vec::as_slice));
        let built = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(patterns);
        let automaton = built.expect("the files that we read are far below the automaton's limit of 2^31 states");
        Self { automaton, secrets: secrets.into(), ends }
    }

    /// The first place to mask at or after `from`.
    pub fn find(&self, text: &[u8], from: usize) -> Option<Range<usize>> {
        let mut next = from;
        loop {
            let found = self.automaton.find(Input::new(text).range(next..))?;
            let whole = (found.pattern().as_usize() < self.secrets.len()).then(|| found.range());
            if let Some(place) = whole.or_else(|| self.piece_around(text, from, found.range())) {
                return Some(place);
            }
            // A shorter secret may start where this end does.
            let starts_here = |secret: &&String| text[found.start()..].starts_with(secret.as_bytes());
            if let Some(secret) = self.secrets.iter().find(starts_here) {
                return Some(found.start()..found.start() + secret.len());
            }
            next = found.start() + 1;
        }
    }

    /// The longest piece of a secret around `end`, unless it could be a word or a number of its own.
    fn piece_around(&self, text: &[u8], from: usize, end: Range<usize>) -> Option<Range<usize>> {
        let agree = |(ours, theirs): &(&u8, &u8)| ours == theirs;
        let pieces = self.ends.get(&text[end.clone()])?.iter().map(|(index, at)| {
            let (before, after) = self.secrets[*index].as_bytes().split_at(*at);
            let back = before.iter().rev().zip(text[from..end.start].iter().rev()).take_while(agree).count();
            end.start - back..end.start + after.iter().zip(&text[end.start..]).take_while(agree).count()
        });
        let longest = pieces.max_by_key(Range::len)?;
        looks::is_no_word(str::from_utf8(&text[longest.clone()]).ok()?).then_some(longest)
    }
}
