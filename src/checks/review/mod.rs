//! A fresh reviewer's gaps. It gets the change and the spec, none of the author's reasoning, and
//! is believed only as far as its citations hold.

mod answer;
mod diff;
mod evidence;
mod findings;
mod inquiry;
mod prompt;
mod rounds;

use self::evidence::Evidence;
use self::findings::{Decision, Findings, Item};
use self::inquiry::Inquiry;
use self::prompt::Role;
use super::spec::{Ruling, Spec};
use super::{Context, Outcome, Status};
use crate::config::{Lens, Review};
use crate::error::Result;
use crate::findings::Finding;
use crate::integrity::is_source_path;
use crate::judge::Judge;
use crate::text;

/// Reviews the change for correctness and against the spec, with each lens beside that.
/// `results` are the checks that this gate has run, which a reviewer may cite as proof.
pub fn run(review: &Review, results: &[Outcome], context: &Context<'_>) -> Outcome {
    let changed = context.change.changed();
    let spec = match review.spec.as_deref().map(|path| Spec::load(path, context)).transpose() {
        Ok(None) if changed.is_empty() => return Outcome::skipped("there is no change to review"),
        Ok(spec) => spec,
        Err(error) => return Outcome::unverified(error.one_line()),
    };
    let panel = Panel::new(spec.as_ref(), results, context);
    // A person who asks about tests written ahead of their code knows that the spec is not met yet.
    // An agent's gate gets no such allowance.
    if review.lenses == [Lens::Tests] && context.host.is_none() && !changed.iter().any(|path| is_source_path(path)) {
        let outcome = panel.sit(&[Role::Lens(Lens::Tests)]);
        return Outcome {
            summary: outcome.summary.as_ref().map(|summary| format!("tests only: {summary}")),
            ..outcome
        };
    }
    let lenses =
        [Lens::Security, Lens::Performance, Lens::Tests].into_iter().filter(|lens| review.lenses.contains(lens));
    panel.sit(&[Role::Reviewer].into_iter().chain(lenses.map(Role::Lens)).collect::<Vec<_>>())
}

/// Settles each of `spec`'s requirements: by running what it names, or else by asking the judge,
/// who sees `results` and the change.
pub(super) fn judge_goal(spec: &Spec, results: &[Outcome], context: &Context<'_>) -> Outcome {
    Panel::new(Some(spec), results, context).sit(&[Role::Goal])
}

/// Those who judge one change, and what they share.
struct Panel<'a> {
    spec: Option<&'a Spec>,
    judge: Judge<'a>,
    evidence: Evidence<'a>,
}

impl<'a> Panel<'a> {
    fn new(spec: Option<&'a Spec>, results: &[Outcome], context: &Context<'a>) -> Self {
        let file = spec.filter(|spec| !spec.path.is_empty()).map(|spec| (spec.path.as_str(), spec.text.as_str()));
        Self { spec, judge: Judge::new(context), evidence: Evidence::new(context, file, results) }
    }

    fn sit(&self, roles: &[Role]) -> Outcome {
        let criteria = self.spec.map_or(&[][..], |spec| &spec.criteria);
        let (mut rulings, open) = match self.spec.filter(|_| roles != [Role::Lens(Lens::Tests)]) {
            Some(spec) => spec.run_named(&self.evidence.context),
            None => (vec![None; criteria.len()], Vec::new()),
        };
        // A model is asked last: after the commands pass, and only if something is left to ask.
        let commands_pass = rulings.iter().flatten().all(|ruling| ruling.status == Status::Passed);
        let asks_model = commands_pass && !(roles == [Role::Goal] && open.is_empty());
        let indexes = |role: Role| match role {
            Role::Goal | Role::Reviewer => open.clone(),
            Role::Lens(Lens::Tests) => (0..criteria.len()).filter(|at| criteria[*at].wants_a_test()).collect(),
            Role::Lens(_) => Vec::new(),
        };
        let reports = if asks_model { self.hear(roles, &indexes) } else { Vec::new() };

        let mut rule = |index: usize, ruling: Ruling| {
            rulings[index] = rulings[index].take().into_iter().chain([ruling]).reduce(Ruling::and)
        };
        if !commands_pass {
            open.iter()
                .for_each(|index| rule(*index, Ruling::new(Status::Unverified, "not judged until the commands pass")));
        }
        for (role, report) in &reports {
            for index in indexes(*role) {
                rule(
                    index,
                    match report {
                        Ok(findings) => {
                            Decision::ruling(findings.decisions.get(&Item::requirement_id(index)), &criteria[index])
                        }
                        Err(_) => Ruling::new(Status::Unverified, "the judge gave no answer"),
                    },
                );
            }
        }
        let mut outcome = self.spec.map_or_else(Outcome::passed, |spec| spec.outcome(rulings));
        if asks_model {
            self.add_reports(&mut outcome, &reports);
        }
        outcome
    }

    fn hear(&self, roles: &[Role], indexes: &(dyn Fn(Role) -> Vec<usize> + Sync)) -> Vec<(Role, Result<Findings>)> {
        let Self { spec, judge, evidence } = self;
        let edits = &evidence.edits();
        crate::parallel::map(roles, roles.len(), |&role| {
            let item = |index: usize| {
                let item = Item::requirement(index, &spec.as_ref()?.criteria[index]);
                Some(Item { needs_test: item.needs_test || role == Role::Lens(Lens::Tests), ..item })
            };
            let items: Vec<Item> = indexes(role).into_iter().filter_map(item).collect();
            let inquiry = Inquiry { judge, evidence, role, spec: *spec, items: &items, edits, earlier: None };
            // A goal's list is finite, so it needs no help to converge.
            (role, if role == Role::Goal { inquiry.run() } else { rounds::review(&inquiry) })
        })
    }

    /// Merges the reviewers' gaps into `outcome`, with what the person should know of the review itself.
    fn add_reports(&self, outcome: &mut Outcome, reports: &[(Role, Result<Findings>)]) {
        let answered = || reports.iter().filter_map(|(role, report)| Some((*role, report.as_ref().ok()?)));
        for (role, findings) in answered().filter(|(role, _)| *role != Role::Goal) {
            for gap in &findings.gaps {
                let list =
                    if gap.blocks && !gap.is_in_doubt { &mut outcome.reading.findings } else { &mut outcome.notices };
                let finding = gap.finding(role.name());
                match list.iter_mut().find(|other| other.path == finding.path && other.line == finding.line) {
                    Some(other) if other.message.contains(&gap.message) => {}
                    Some(other) => other.message = format!("{}; {}", other.message, finding.message),
                    None => list.push(finding),
                }
            }
        }
        let unshown = |path: &String| {
            let message = format!("the judge did not see this change: {}", self.evidence.why_unshown(path)?);
            Some(Finding { id: format!("unshown:{path}"), path: Some(path.clone()), message, ..Finding::default() })
        };
        outcome.notices.extend(self.evidence.context.change.changed().iter().filter_map(unshown));

        let in_doubt = answered().flat_map(|(_, findings)| &findings.gaps).find(|gap| gap.is_in_doubt);
        let doubt = in_doubt.map(|gap| format!("the judge cannot tell whether this is mended: {}", gap.message));
        let failure = reports.iter().find_map(|(_, report)| report.as_ref().err());
        let dropped: usize = answered().map(|(_, findings)| findings.dropped).sum();
        let dropped =
            (dropped > 0).then(|| format!("dropped {} with a false citation", text::count(dropped, "finding")));
        let summary = failure.map(|error| error.one_line()).or(doubt).or(outcome.summary.take());
        outcome.summary = summary.into_iter().chain(dropped).reduce(|summary, dropped| format!("{summary}; {dropped}"));
        if !outcome.reading.findings.is_empty() {
            outcome.status = Status::Failed;
        } else if failure.is_some() || in_doubt.is_some() {
            outcome.status = Status::Unverified;
        }
        outcome.usage = Some(self.judge.usage());
        outcome.cached = failure.is_none() && self.judge.usage().calls == 0;
    }
}
