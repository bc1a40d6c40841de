//! Finds secrets, and masks them in all that we store, show or send.
//! No secret spans lines: one that does is kept as its lines, so a stream never holds back a whole line.

mod formats;
mod looks;
mod matcher;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::sync::OnceLock;

use looks::Source;
use matcher::Matcher;

pub const MASK: &str = "[masked]";

#[derive(Default, Clone)]
pub struct Secrets {
    values: Vec<String>,
    matcher: OnceLock<Matcher>,
}

/// Our own variables, which the checks inherit.
pub fn environment() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().map(|(name, value)| (name.display().to_string(), value.display().to_string()))
}

impl Secrets {
    /// The values that look like secrets in these variables and in these `no_read` files' texts.
    pub fn find(variables: impl Iterator<Item = (String, String)>, files: impl Iterator<Item = String>) -> Self {
        let mut values = Vec::new();
        for (name, value) in variables {
            formats::scan_value(&name, &value, &mut |name, value| {
                values.extend(looks::secrets_in(name, value, Source::Environment))
            });
        }
        for text in files {
            formats::scan_file(&text, &mut |name, value| values.extend(looks::secrets_in(name, value, Source::File)));
        }
        values.sort_unstable();
        values.dedup();
        Self { values, matcher: OnceLock::new() }
    }

    /// Leaves out the plain words that `is_public` picks.
    pub fn except_words(mut self, is_public: impl Fn(&str) -> bool) -> Self {
        self.values.retain(|value| !(looks::is_wordlike(value) && is_public(value)));
        self
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let (mut masked, mut done) = (String::new(), 0);
        for found in self.places_in(text.as_bytes()) {
            masked.extend([&text[done..found.start], MASK]);
            done = found.end;
        }
        if done == 0 { text.into() } else { (masked + &text[done..]).into() }
    }

    /// Masks output that arrives in pieces.
    pub fn stream(&self) -> SecretStream<'_> {
        let longest = self.values.iter().map(String::len).max().unwrap_or(0);
        SecretStream { secrets: self, longest, held: Vec::new() }
    }

    fn places_in(&self, text: &[u8]) -> impl Iterator<Item = std::ops::Range<usize>> {
        let matcher = (!self.values.is_empty()).then(|| self.matcher.get_or_init(|| Matcher::new(&self.values)));
        std::iter::successors(matcher.and_then(|matcher| matcher.find(text, 0)), move |last| {
            matcher?.find(text, last.end)
        })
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
        for found in self.secrets.places_in(&self.held).take_while(|found| found.start < settled) {
            out(&self.held[done..found.start]);
            out(MASK.as_bytes());
            done = found.end;
        }
        if done < settled {
            out(&self.held[done..settled]);
        }
        self.held.drain(..done.max(settled));
    }
}
