//! Whole lines matched against shapes such as `#t example{s}, #f failure{s}`.
//!
//! `*` is any text, and what stands in braces may be missing. `#` and a letter is a number: `t` all tests,
//! `r` those that ran, `p` passed, `f` failed, `s` skipped, `_` nothing that counts, and `1` the name of one
//! skipped test. A space stands for any number of them.

use super::Counts;
use super::scan::number;

/// The numbers that shapes have read.
#[derive(Debug, Clone, Copy, Default)]
pub struct Stated {
    total: u64,
    ran: u64,
    passed: u64,
    failed: u64,
    skipped: u64,
}

impl Stated {
    /// With the numbers of `text` added, if it has this shape.
    pub fn with(mut self, shape: &str, text: &str) -> Option<Self> {
        let same = shape.bytes().zip(text.bytes()).take_while(|(a, b)| a == b && !b"#*{} ".contains(a)).count();
        let (shape, text) = (shape.get(same..)?, text.get(same..)?);
        let Some((mark, rest)) = shape.split_at_checked(1) else {
            return (shape.is_empty() && text.is_empty()).then_some(self);
        };
        match mark {
            " " => self.with(rest, text.strip_prefix(' ')?.trim_start_matches(' ')),
            "}" => self.with(rest, text),
            "{" => self.with(rest, text).or_else(|| self.with(rest.split_once('}')?.1, text)),
            "*" => (0..=text.len()).find_map(|skip| self.with(rest, text.get(skip..)?)),
            "#" => {
                let ((value, text), (kind, rest)) = (number(text)?, rest.split_at_checked(1)?);
                let (sum, value) = match kind {
                    "t" => (&mut self.total, value),
                    "r" => (&mut self.ran, value),
                    "p" => (&mut self.passed, value),
                    "f" => (&mut self.failed, value),
                    "s" => (&mut self.skipped, value),
                    _ => (&mut self.skipped, u64::from(kind == "1")),
                };
                *sum = sum.saturating_add(value);
                self.with(rest, text)
            }
            _ => None,
        }
    }

    pub fn counts(self) -> Counts {
        let passed = self.passed.max(self.total.saturating_sub(self.failed).saturating_sub(self.skipped));
        Counts::new(passed, self.failed.max(self.ran.saturating_sub(passed)), self.skipped)
    }
}
