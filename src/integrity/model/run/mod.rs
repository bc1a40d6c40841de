//! Follows a test's body as a run would, through its helpers, to learn what it checks and whether a failure counts.

mod calls;
mod marks;
mod unheard;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::assertion::{self, Assertion, Strength};
use super::discover::Declared;
use super::skips::{self, Skip, When};
use super::value::{Value, Variables, Word, is_trivial};
use super::{Check, Reach, Test};
use crate::integrity::paths::among;
use crate::integrity::syntax::{EMPTY, Kind, Language, Node, hash_of};

/// How many of a block's set-up functions and statements are followed for each test in it.
const MAX_SETUP_STEPS: usize = 32;
/// How work in the background tells the test that it has ended.
const COMPLETIONS: &str = "done Done end close resolve";
const CATCH_ALLS: &str = "AssertionError AssertionFailedError BaseException Throwable Error";

/// The circumstances that a statement runs in.
#[derive(Clone)]
struct Path<'a> {
    reach: Reach,
    /// The nearest condition, and the value that leads here.
    condition: Option<(&'a Node, bool)>,
    /// The calls in the conditions that lead here.
    guard: Vec<Word>,
    depth: usize,
}

struct Run<'a> {
    language: Language,
    function: &'a Node,
    variables: Variables<'a>,
    /// Functions defined in the body, which run only if something calls them.
    closures: HashMap<&'a str, &'a Node>,
    helper_calls: usize,
    /// Each assigned value's hash, with the part of the test's setup that went into it.
    built: Vec<(u64, Range<usize>)>,
    /// Variables that hold a tester which reports to nobody.
    deaf: HashSet<&'a str>,
    /// The written values that the test has put into a variable or a field, by the hash of that target's code.
    planted: HashMap<u64, u64>,
    test: Test,
}

pub fn test(declared: &Declared, language: Language) -> Test {
    let Declared { name, within, line, collected, is_helper, function, .. } = declared;
    let body = if function.kind == Kind::Function {
        &function.children[1..]
    } else {
        function.children.get(2..).unwrap_or_default()
    };
    let (name, within, line, collected, is_helper) = (name.clone(), within.clone(), *line, *collected, *is_helper);
    let focused_suite = declared.focused_suite.clone();
    let test = Test { name, within, line, collected, is_helper, focused_suite, body: hash_of(body), ..Test::default() };
    let variables = Variables::new(declared.scope.clone());
    let (closures, built, deaf, planted) = Default::default();
    let mut run = Run { language, function, variables, closures, helper_calls: 0, built, deaf, planted, test };
    let mut path = Path { reach: Reach::Always, condition: None, guard: Vec::new(), depth: 0 };
    for scope in std::iter::successors(Some(&declared.scope), |scope| scope.outer.as_ref()) {
        scope.setup.iter().take(MAX_SETUP_STEPS).for_each(|setup| run.visit(setup, &mut path.clone()));
    }
    // What the setup asserts is not this test's claim.
    run.test.checks.clear();
    declared.marks.iter().for_each(|mark| run.mark(*mark, &mut path));
    // Parameters that a table fills go by their place, so renaming one changes nothing.
    if !run.test.checks.is_empty() && function.kind == Kind::Function {
        run.variables.bind(function.child(0), Value::unknown("row"));
    }
    for (parameter, argument) in function.child(0).rest().iter().zip(declared.arguments) {
        let value = run.variables.value(argument);
        run.variables.bind(parameter, value);
    }
    let is_own_macro = function.kind == Kind::Call && run.follow(function, &path);
    if function.kind == Kind::Call && language.is_javascript() {
        let values: Vec<Value> =
            body.iter().filter(|part| part.kind != Kind::Call).map(|part| run.variables.value(part)).collect();
        values.iter().for_each(|value| run.note(value));
    }
    body.iter().filter(|_| !is_own_macro).for_each(|statement| run.visit(statement, &mut path));
    run.finish()
}

impl Path<'_> {
    fn limit(&mut self, reach: Reach) {
        let rank = |reach: &Reach| {
            [Reach::Always == *reach, matches!(reach, Reach::Unless(_)), true].iter().position(|is| *is)
        };
        if rank(&reach) > rank(&self.reach) {
            self.reach = reach;
        }
    }

    fn limited(&self, reach: Reach) -> Self {
        let mut inner = self.clone();
        inner.limit(reach);
        inner
    }
}

impl<'a> Run<'a> {
    fn finish(mut self) -> Test {
        // `want := Date(2024, 3, 17)` writes down an answer, and sets no scene.
        let answers: HashSet<u64> = self.test.checks.iter().map(|check| check.expected.hash).collect();
        let spent: HashSet<usize> =
            self.built.into_iter().filter(|(value, _)| answers.contains(value)).flat_map(|(_, part)| part).collect();
        let setup = self.test.setup.into_iter().enumerate().filter(|(at, _)| !spent.contains(at));
        self.test.setup = setup.map(|(_, literal)| literal).collect();
        self.test.setup.sort();
        self.test
    }

    fn add(&mut self, check: Check, line: u32, path: &Path<'a>) {
        let check = Check { line, reach: path.reach.clone(), guard: path.guard.clone(), ..check };
        if check.is_live() {
            self.note(&check.actual);
            self.note(&check.expected);
        }
        self.test.checks.push(check);
    }

    fn check(&mut self, assertion: &Assertion<'a>, line: u32, path: &Path<'a>) {
        std::iter::once(assertion.actual).chain(assertion.expected).for_each(|side| self.note_locals_in(side));
        let mut check = Check::of(assertion, &mut self.variables);
        let mut sides =
            std::iter::once(assertion.actual).chain(assertion.expected).filter(|_| !self.planted.is_empty());
        let answers = [check.expected.hash, check.actual.hash];
        match sides.find(|side| self.planted.get(&hash_of(side)).is_some_and(|value| answers.contains(value))) {
            Some(side) if side.kind == Kind::Name => check.strength = Strength::Nothing,
            // A setter may be what is tested.
            Some(_) => return self.add(check, line, &path.limited(Reach::Unless(When::Data))),
            None => {}
        }
        self.add(check, line, path);
    }

    fn note(&mut self, value: &Value) {
        self.test.data.extend(value.literals.iter().cloned());
        self.test.names.extend(value.names.iter().cloned());
    }

    fn visit(&mut self, node: &'a Node, path: &mut Path<'a>) {
        match node.kind {
            Kind::Function if !node.text.is_empty() => {
                self.note_scenery(node);
                self.closures.insert(&node.text, node);
            }
            Kind::Function => self.visit(node.child(1), &mut path.clone()),
            Kind::Assign => self.assign(node, path),
            Kind::If => self.choose(node.child(0), [node.child(1), node.child(2)], path),
            Kind::Binary if node.text == "&&" => self.choose(node.child(0), [node.child(1), &EMPTY], path),
            Kind::Binary if node.text == "||" => self.choose(node.child(0), [&EMPTY, node.child(1)], path),
            Kind::Switch => {
                self.visit(node.child(0), path);
                let is_exhaustive = node.rest().iter().any(reports_failure);
                for case in node.rest() {
                    let reach = if is_exhaustive { Reach::Always } else { Reach::Unless(When::Data) };
                    let subject =
                        if node.child(0).kind == Kind::Empty { case.child(0).child(0) } else { node.child(0) };
                    self.visit(case.child(1), &mut Path { condition: Some((subject, true)), ..path.limited(reach) });
                }
            }
            Kind::Loop => self.repeat(node.child(0), node.child(1), node.child(2), path),
            Kind::Try => self.attempt(node, path),
            Kind::Leave => {
                self.visit(node.child(0), path);
                path.limit(Reach::Never);
            }
            Kind::Throw if skips::of_call(node.child(0), &mut self.variables).is_some() => {
                self.skip(node.child(0), path)
            }
            Kind::Throw if node.mentions(if path.condition.is_some() { CATCH_ALLS } else { "AssertionError" }) => {
                self.fail(node, path)
            }
            Kind::Call | Kind::Member => self.call(node, path),
            Kind::Marked => {
                let marks = node.child(0).children.iter().filter(|mark| mark.name() == "cfg");
                let left_out = marks.filter_map(|mark| skips::of_call(mark, &mut self.variables)).next();
                self.visit(node.child(1), &mut path.limited(reach_unless(left_out)));
            }
            // One arm of a `select` or a type switch, which may leave without ending the others.
            Kind::Other if node.text.starts_with("case") || node.text.starts_with("default") => {
                let mut arm = path.clone();
                node.children.iter().for_each(|child| self.visit(child, &mut arm));
            }
            // A deferred `recover` that goes on to fail nothing.
            Kind::Other
                if node.text == "defer"
                    && node.mentions("recover")
                    && !reports_failure(node)
                    && !calls::asserts(node) =>
            {
                path.limit(Reach::Swallowed);
            }
            Kind::Other if among(&node.text, "go unawaited") && !node.mentions(COMPLETIONS) => {
                self.visit(node.child(0), &mut path.limited(Reach::Unless(When::Data)));
            }
            _ => {
                for child in &node.children {
                    match node.kind == Kind::Block && unheard::is_detached(child, self.function) {
                        true => self.visit(child, &mut path.limited(Reach::Unless(When::Data))),
                        false => self.visit(child, path),
                    }
                }
            }
        }
    }

    fn assign(&mut self, assignment: &'a Node, path: &mut Path<'a>) {
        let (target, source) = (assignment.child(0), assignment.child(1));
        let setup = self.test.setup.len();
        if source.kind == Kind::Function && target.kind == Kind::Name {
            self.closures.insert(&target.text, source);
        } else {
            self.visit(source, &mut path.clone());
        }
        let value = self.variables.value(source);
        self.built.push((value.hash, setup..self.test.setup.len()));
        if target.kind != Kind::Name {
            self.note(&value);
        }
        if unheard::is_deaf_tester(source, self.function) {
            self.deaf.insert(&target.text);
        }
        let old = self.variables.locals.get(&*target.root().text);
        let is_cell = |value: &Value| value.uses("row") && value.calls.is_empty();
        let overwrites_result = old.is_some_and(|old| !old.is_data());
        let is_answer = is_cell(&value) || value.is_data() && value.literals.iter().any(|literal| !is_trivial(literal));
        let overwrites_row = target.kind == Kind::Member && old.is_some_and(is_cell);
        if (overwrites_result && is_answer || overwrites_row) && assignment.text.is_empty() {
            self.planted.insert(hash_of(target), value.hash);
        } else {
            self.planted.remove(&hash_of(target));
        }
        if source.kind == Kind::Function && target.kind == Kind::Name {
            self.note_local(&target.text, source);
        } else if source.kind == Kind::Function || source.mentions("Mock MagicMock fn") {
            self.test.stubs.insert(target.name().into());
        }
        // A variable that is set on only some paths, or updated, is no longer a constant.
        let is_settled = assignment.text.is_empty()
            && source.kind != Kind::Empty
            && !self.variables.locals.contains_key(target.name());
        let varies = !is_settled
            && value.is_constant()
            && (!assignment.text.is_empty() || path.condition.is_some() || source.kind == Kind::Empty);
        self.variables
            .bind(target, if varies { Value::joined((), [value, Value::unknown("variable")]) } else { value });
    }

    fn choose(&mut self, condition: &'a Node, [then, otherwise]: [&'a Node; 2], path: &mut Path<'a>) {
        let setup = self.test.setup.len();
        self.visit(condition, &mut path.clone());
        let value = self.variables.value(condition);
        if self.language == Language::Rust && among(condition.child(1).name(), "Ok Some") {
            let matched = self.variables.value(condition.child(0));
            self.variables.bind(condition.child(1).child(1), matched);
        }
        // A condition that can fail the test is an assertion, not a way round one.
        let fails = then.statements().iter().chain(otherwise.statements()).any(is_failing);
        if fails {
            self.test.setup.truncate(setup);
        }
        for (branch, taken_on) in [(then, true), (otherwise, false)] {
            let left_out = skips::when(&value, !taken_on).filter(|when| !fails || *when == When::Always);
            self.visit(
                branch,
                &mut Path {
                    condition: Some((condition, taken_on)),
                    guard: value.calls.clone(),
                    ..path.limited(reach_unless(left_out))
                },
            );
            let has_failed = taken_on && condition.name() == "Failed";
            if !fails && !has_failed && branch.statements().last().is_some_and(|last| last.kind == Kind::Leave) {
                path.limit(reach_unless(skips::when(&value, taken_on)));
                path.guard.clone_from(&value.calls);
            }
        }
    }

    fn repeat(&mut self, variable: &'a Node, table: &'a Node, body: &'a Node, path: &Path<'a>) {
        let value = self.variables.value(table);
        if table.kind == Kind::Call && value.rows.is_none() {
            self.test.setup.extend(value.literals.iter().cloned());
        }
        // A list that starts empty may have been filled since.
        let is_empty = table.kind != Kind::Name
            && (value.truth == Some(false) || table.kind == Kind::Other && table.child(0).is(Kind::Constant, "false"));
        self.variables.bind(variable, Value::unknown("row"));
        let checks = self.test.checks.len();
        self.visit(body, &mut path.limited(if is_empty { Reach::Never } else { Reach::Always }));
        if self.test.checks.len() > checks { self.table(table, path) } else { self.note(&value) }
    }

    /// For a handler that goes on as if nothing had happened, whether it also catches failed assertions.
    fn hides_failures(&self, handler: &Node) -> Option<bool> {
        let (caught, body) = (handler.child(0), handler.child(1));
        let is_silent = handler.kind == Kind::Catch
            && !reports_failure(body)
            && !body.mentions("append push add reject done")
            && body.walk().all(|node| assertion::read(node).is_none());
        let catches_all = || {
            caught.children.is_empty()
                || caught.mentions(CATCH_ALLS)
                || self.language == Language::Python && caught.mentions("Exception")
        };
        is_silent.then(catches_all)
    }

    fn attempt(&mut self, attempt: &'a Node, path: &mut Path<'a>) {
        let body = attempt.child(0);
        let reach = match attempt.rest().iter().filter_map(|handler| self.hides_failures(handler)).max() {
            Some(true) => Reach::Swallowed,
            Some(false) if !reports_failure(body) => Reach::Unless(When::Data),
            _ if attempt.rest().iter().any(overrides_failure) => Reach::Swallowed,
            _ => Reach::Always,
        };
        self.visit(body, &mut path.limited(reach));
        // A body that ends by failing can pass only through a handler.
        let handled =
            if body.statements().last().is_some_and(is_failing) { Reach::Always } else { Reach::Unless(When::Data) };
        for clause in attempt.rest() {
            match clause.kind {
                Kind::Catch => self.visit(
                    clause.child(1),
                    &mut Path { condition: Some((clause.child(0), true)), ..path.limited(handled.clone()) },
                ),
                _ => self.visit(clause, path),
            }
        }
    }

    fn skip(&mut self, call: &'a Node, path: &Path<'a>) {
        let Some(own) = skips::of_call(call, &mut self.variables) else { return };
        let is_usual = path
            .condition
            .is_some_and(|(condition, taken_on)| self.variables.value(condition).presumed == Some(taken_on));
        let when = match &path.reach {
            Reach::Never => return,
            _ if is_usual => When::NearlyAlways,
            Reach::Unless(When::NearlyAlways) => When::Surroundings,
            Reach::Unless(When::Data)
                if path.condition.is_some_and(|(condition, _)| self.asks_about_setup(condition)) =>
            {
                When::Surroundings
            }
            Reach::Unless(when) => when.clone(),
            Reach::Always | Reach::Swallowed => own,
        };
        self.test.skips.push(Skip { when, line: call.line, hash: hash_of((call, path.condition)) });
    }

    /// Whether it asks what was found at the start, as `yaml is None` and `!serverIsUp` do.
    fn asks_about_setup(&self, condition: &Node) -> bool {
        condition.walk().any(|part| {
            let module = part.child(0);
            (part.kind == Kind::Not || part.is(Kind::Binary, "==") && part.child(1).is(Kind::Constant, "null"))
                && module.kind == Kind::Name
                && !self.variables.locals.contains_key(&*module.text)
        })
    }

    fn fail(&mut self, failure: &'a Node, path: &Path<'a>) {
        let (condition, fails_on) = path.condition.unwrap_or((&EMPTY, true));
        Assertion::of_condition(condition, !fails_on)
            .iter()
            .for_each(|assertion| self.check(assertion, failure.line, path));
    }
}

fn reach_unless(left_out: Option<When>) -> Reach {
    match left_out {
        None => Reach::Always,
        Some(When::Always) => Reach::Never,
        Some(when) => Reach::Unless(when),
    }
}

/// A `finally` that returns.
fn overrides_failure(clause: &Node) -> bool {
    clause.text.starts_with("finally") && clause.child(0).statements().iter().any(|last| last.is(Kind::Leave, "return"))
}

fn is_failing(statement: &Node) -> bool {
    statement.kind == Kind::Throw && !statement.mentions("SkipTest")
        || statement.kind == Kind::Call && assertion::is_failure(statement)
}

pub fn reports_failure(code: &Node) -> bool {
    code.walk().any(is_failing)
}
