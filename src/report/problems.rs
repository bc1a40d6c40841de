//! A check's result as a flat list, for the formats that CI reads.

use super::phrases;
use crate::checks::{Outcome, Status};
use crate::findings::Finding;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Failure,
    Unverified,
    Inherited,
    Flaky,
    Notice,
    Waived,
}

pub struct Problem<'a> {
    pub check: &'a Outcome,
    pub sort: Sort,
    /// `None` if it is about the check as a whole.
    pub finding: Option<&'a Finding>,
}

/// A red check always gives at least one.
pub fn of(check: &Outcome) -> Vec<Problem<'_>> {
    // What a check with no result printed is not a failure of the code.
    let failures = if check.status == Status::Unverified { &[] } else { &check.reading.findings[..] };
    let lists = [
        (Sort::Failure, failures),
        (Sort::Inherited, &check.inherited),
        (Sort::Flaky, &check.flaky),
        (Sort::Notice, &check.notices),
        (Sort::Waived, &check.waived),
    ];
    let whole = match check.status {
        Status::Unverified => Some(Sort::Unverified),
        Status::Failed if check.reading.findings.is_empty() => Some(Sort::Failure),
        Status::Inherited if check.inherited.is_empty() => Some(Sort::Inherited),
        _ => None,
    };
    let found = lists.into_iter().flat_map(|(sort, list)| list.iter().map(move |finding| (sort, Some(finding))));
    whole
        .map(|sort| (sort, None))
        .into_iter()
        .chain(found)
        .map(|(sort, finding)| Problem { check, sort, finding })
        .collect()
}

impl Sort {
    pub fn name(self) -> &'static str {
        match self {
            Self::Failure => "failed",
            Self::Unverified => "unverified",
            Self::Inherited => "inherited",
            Self::Flaky => "flaky",
            Self::Notice => "worth a look",
            Self::Waived => "waived",
        }
    }
}

impl Problem<'_> {
    /// One line.
    pub fn headline(&self) -> String {
        let check = self.check;
        phrases::inline(&match self.finding {
            Some(finding) => phrases::finding_with_id(check, finding),
            None => format!("{}: {}", check.name, check.summary.clone().unwrap_or_else(|| phrases::figures(check))),
        })
    }

    /// The headline, and all that is known under it.
    pub fn text(&self) -> String {
        let lines = [self.headline()].into_iter().chain(self.finding.into_iter().flat_map(phrases::particulars));
        phrases::inert(&lines.collect::<Vec<_>>().join("\n"))
    }

    /// A file in the repository, and a line of it.
    pub fn place(&self) -> Option<(&str, Option<u32>)> {
        let finding = self.finding?;
        let path = finding.path.as_deref().filter(|path| !path.is_empty() && !path.starts_with('/'))?;
        Some((path, finding.line.filter(|line| *line > 0)))
    }
}
