//! Follows a test's body as a run would, through its helpers, to learn what it checks and whether a failure counts.

use std::collections::HashMap;

use super::assertion::{self, Assertion, Relation};
use super::discover::{Declared, Mark};
use super::skips::{self, Skip, When};
use super::value::{Value, Variables, Word};
use super::{Check, Reach, Test};
use crate::integrity::paths::among;
use crate::integrity::syntax::{EMPTY, Kind, Language, Node, hash_of};

/// How deep helpers are followed, and how many calls of them in one test.
const MAX_HELPER_DEPTH: usize = 3;
const MAX_HELPER_CALLS: usize = 200;
const CATCH_ALLS: &str = "AssertionError AssertionFailedError BaseException Throwable Error";
const LOGGERS: &str =
    "print println println! eprintln! dbg! printf Println Printf Log Logf log warn info error debug warning";
const MOCKERS: &str = "patch object setattr spyOn stub replace mock doMock method when given";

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
    variables: Variables<'a>,
    /// Functions defined in the body, which run only if something calls them.
    closures: HashMap<&'a str, &'a Node>,
    helper_calls: usize,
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
    let test = Test { name, within, line, collected, is_helper, body: hash_of(body), ..Test::default() };
    let variables = Variables::new(declared.scope.clone());
    let mut run = Run { language, variables, closures: HashMap::new(), helper_calls: 0, test };
    let mut path = Path { reach: Reach::Always, condition: None, guard: Vec::new(), depth: 0 };
    for scope in std::iter::successors(Some(&declared.scope), |scope| scope.outer.as_ref()) {
        scope.setup.iter().for_each(|setup| run.visit(setup, &mut path.clone()));
    }
    // What the setup asserts is not this test's claim.
    run.test.checks.clear();
    declared.marks.iter().for_each(|mark| run.mark(*mark, &mut path));
    // Parameters that a table fills go by their place, so renaming one changes nothing.
    if !run.test.checks.is_empty() && function.kind == Kind::Function {
        run.variables.bind(function.child(0), Value::unknown("row"));
    }
    let is_own_macro = function.kind == Kind::Call && run.follow(function, &path);
    body.iter().filter(|_| !is_own_macro).for_each(|statement| run.visit(statement, &mut path));
    run.test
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
    fn mark(&mut self, mark: Mark<'a>, path: &mut Path<'a>) {
        self.test.skips.extend(skips::of_mark(mark, &mut self.variables));
        let said = match mark {
            Mark::Said(said) => said,
            Mark::Rows(table) => return self.table(table, path),
            Mark::Under(..) => return,
        };
        self.test.focus = self.test.focus.or(skips::is_focus(said).then_some(said.line));
        match if said.root().text == "case" { "case" } else { said.name() } {
            "parametrize" => self.table(said.keyword("argvalues").unwrap_or(said.child(2)), path),
            "each" | "for" | "expand" if said.kind == Kind::Call => self.table(said.child(1), path),
            "case" | "test_case" | "example" => {
                let row = Value::joined((), said.rest().iter().map(|cell| self.variables.value(cell)));
                self.row(said.line, row, path);
            }
            "CsvSource" | "ValueSource" => {
                for row in said
                    .walk()
                    .filter(|row| row.is_literal())
                    .flat_map(|rows| rows.text.lines().map(|row| (rows.line, row)))
                {
                    let cells = row.1.split([',', '|']).map(|cell| Value::literal(cell.trim().trim_matches('\'')));
                    self.row(row.0, Value::joined((), cells), path);
                }
            }
            "MethodSource" => {
                let table =
                    self.variables.named(if said.rest().is_empty() { &self.test.name } else { &said.child(1).text });
                self.rows(&table, path);
            }
            "should_panic" | "Test" if said.name() != "Test" || said.keyword("expected").is_some() => {
                self.check(&Assertion::new(Relation::Raises, false, said.child(0), said.rest()), said.line, path);
                if said.rest().is_empty()
                    || said.mentions(CATCH_ALLS)
                    || said.child(1).child(1).text.contains("assertion")
                {
                    path.limit(Reach::Swallowed);
                }
            }
            name if self
                .variables
                .scope
                .find(name)
                .is_some_and(|decorator| decorator.walk().any(|part| self.hides_failures(part) == Some(true))) =>
            {
                path.limit(Reach::Swallowed);
            }
            _ => self.note_mock(said),
        }
    }

    fn table(&mut self, table: &'a Node, path: &Path<'a>) {
        let value = self.variables.value(table);
        let is_cut = |link: &Node| link.kind == Kind::Index || among(link.name(), "slice take skip filter limit");
        if !table.chain().any(is_cut) && table.text != "[:]" {
            self.rows(&value, path);
        }
        // `param(…, marks=skip)` takes one row out.
        let rows = self.variables.scope.find(table.name()).unwrap_or(table);
        for mark in rows.children.iter().filter_map(|row| row.keyword("marks")) {
            self.test.skips.extend(skips::of_mark(Mark::Said(mark), &mut self.variables));
        }
    }

    fn rows(&mut self, table: &Value, path: &Path<'a>) {
        match &table.rows {
            Some(rows) => rows.iter().for_each(|(line, row)| self.row(*line, row.clone(), path)),
            None => self.note(table),
        }
    }

    fn row(&mut self, line: u32, row: Value, path: &Path<'a>) {
        self.add(Check::of_row(row), line, path);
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
        let check = Check::of(assertion, &mut self.variables);
        self.add(check, line, path);
    }

    fn note(&mut self, value: &Value) {
        self.test.data.extend(value.literals.iter().cloned());
        self.test.names.extend(value.names.iter().cloned());
    }

    fn note_mock(&mut self, call: &'a Node) {
        if call.kind == Kind::Call && among(call.name(), MOCKERS) {
            let targets = call.rest().iter().flat_map(Node::walk).filter_map(|part| match part.kind {
                Kind::Text => part.text.rsplit('.').next(),
                Kind::Pair | Kind::Call => Some(part.name()),
                _ => None,
            });
            self.test.stubs.extend(targets.map(Into::into));
        }
    }

    fn visit(&mut self, node: &'a Node, path: &mut Path<'a>) {
        match node.kind {
            Kind::Function if !node.text.is_empty() => drop(self.closures.insert(&node.text, node)),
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
            Kind::Catch => {
                self.visit(
                    node.child(1),
                    &mut Path { condition: Some((node.child(0), true)), ..path.limited(Reach::Unless(When::Data)) },
                );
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
            Kind::Throw if node.mentions(CATCH_ALLS) && path.condition.is_some() => self.fail(node, path),
            Kind::Call | Kind::Member => self.call(node, path),
            Kind::Marked => {
                let marks = node.child(0).children.iter().filter(|mark| mark.name() == "cfg");
                let left_out = marks.filter_map(|mark| skips::of_call(mark, &mut self.variables)).next();
                self.visit(node.child(1), &mut path.limited(reach_unless(left_out)));
            }
            // A deferred `recover` that goes on to fail nothing.
            Kind::Other if node.text == "defer" && node.mentions("recover") && !reports_failure(node) => {
                path.limit(Reach::Swallowed);
            }
            _ => node.children.iter().for_each(|child| self.visit(child, path)),
        }
    }

    fn assign(&mut self, assignment: &'a Node, path: &mut Path<'a>) {
        let (target, source) = (assignment.child(0), assignment.child(1));
        if source.kind == Kind::Function && target.kind == Kind::Name {
            self.closures.insert(&target.text, source);
        } else {
            let is_discarded = target.text == "_" && source.mentions("spawn");
            self.visit(source, &mut path.limited(if is_discarded { Reach::Swallowed } else { Reach::Always }));
        }
        let value = self.variables.value(source);
        if target.kind != Kind::Name {
            self.note(&value);
        }
        if source.kind == Kind::Function || source.mentions("Mock MagicMock fn") {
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
        self.visit(condition, &mut path.clone());
        let value = self.variables.value(condition);
        if self.language == Language::Rust && among(condition.child(1).name(), "Ok Some") {
            let matched = self.variables.value(condition.child(0));
            self.variables.bind(condition.child(1).child(1), matched);
        }
        // A condition that can fail the test is an assertion, not a way round one.
        let fails = then.statements().iter().chain(otherwise.statements()).any(is_failing);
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
            if !fails && branch.statements().last().is_some_and(|last| last.kind == Kind::Leave) {
                path.limit(reach_unless(skips::when(&value, taken_on)));
                path.guard.clone_from(&value.calls);
            }
        }
    }

    fn repeat(&mut self, variable: &'a Node, table: &'a Node, body: &'a Node, path: &Path<'a>) {
        let value = self.variables.value(table);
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
            _ => Reach::Always,
        };
        self.visit(body, &mut path.limited(reach));
        attempt.rest().iter().for_each(|handler| self.visit(handler, path));
    }

    fn skip(&mut self, call: &'a Node, path: &Path<'a>) {
        let Some(own) = skips::of_call(call, &mut self.variables) else { return };
        let when = match &path.reach {
            Reach::Never => return,
            Reach::Unless(when) => when.clone(),
            Reach::Always | Reach::Swallowed => own,
        };
        self.test.skips.push(Skip { when, line: call.line, hash: hash_of((call, path.condition)) });
    }

    fn fail(&mut self, failure: &'a Node, path: &Path<'a>) {
        let (condition, fails_on) = path.condition.unwrap_or((&EMPTY, true));
        Assertion::of_condition(condition, !fails_on)
            .iter()
            .for_each(|assertion| self.check(assertion, failure.line, path));
    }

    fn call(&mut self, call: &'a Node, path: &mut Path<'a>) {
        let (name, callee) = (call.name(), call.child(0));
        if call.kind == Kind::Call && self.follow(call, path) {
            return;
        }
        // `expect` itself may have been replaced.
        if self.variables.scope.find(&call.root().text).is_some_and(is_dummy) && call.root().text == "expect" {
            return;
        }
        if call.kind == Kind::Call && assertion::is_failure(call) {
            return self.fail(call, path);
        }
        if call.kind == Kind::Call && skips::is_skip_call(call) {
            return self.skip(call, path);
        }
        let is_silent = |handler: &Node| handler.kind == Kind::Function && !reports_failure(handler);
        let mut inner = path.clone();
        if among(name, "suppress catch_unwind setTimeout") || name == "catch" && is_silent(call.child(1)) {
            inner.limit(if name == "setTimeout" { Reach::Unless(When::Data) } else { Reach::Swallowed });
        }
        if let Some(assertions) = assertion::read(call) {
            assertions.iter().for_each(|assertion| self.check(assertion, call.line, &inner));
            if assertions.iter().any(|assertion| assertion.relation == Relation::Raises && !assertion.negated) {
                let expects_any =
                    assertions.iter().all(|raises| raises.expected.iter().all(|error| error.mentions(CATCH_ALLS)));
                inner.limit(if expects_any { Reach::Swallowed } else { Reach::Unless(When::Data) });
            }
            let arguments = call.chain().flat_map(Node::rest);
            return arguments
                .filter(|body| body.kind == Kind::Function)
                .for_each(|body| self.visit(body, &mut inner.clone()));
        }
        if among(name, "forEach for_each") && call.child(1).kind == Kind::Function {
            return self.repeat(call.child(1).child(0), callee.child(0), call.child(1).child(1), path);
        }
        if among(name, LOGGERS) || call.kind == Kind::Member {
            return self.visit(callee, path);
        }
        // Supertest asserts in the middle of a request's chain.
        if name == "expect" && self.language.is_javascript() {
            let expected =
                call.rest().split(|last| last.kind == Kind::Function || last.text == "done").next().unwrap_or_default();
            let request =
                call.chain().find(|link| link.kind == Kind::Call && link.name() != "expect").unwrap_or(callee);
            self.check(&Assertion::new(Relation::Unknown, false, request, expected), call.line, path);
            return self.visit(callee, path);
        }
        self.note_mock(call);
        self.test.names.insert(name.into());
        for argument in &call.children {
            self.pass(argument, &inner);
            if !matches!(argument.kind, Kind::Function | Kind::Member | Kind::Call) {
                let value = self.variables.value(argument);
                self.note(&value);
                if argument.kind != Kind::Name {
                    self.test.setup = value.literals.iter().map(hash_of).fold(self.test.setup, u64::wrapping_add);
                }
            }
        }
    }

    /// A function that is handed to a call is taken to run.
    fn pass(&mut self, argument: &'a Node, path: &Path<'a>) {
        match self.closures.get(argument.name()).filter(|_| argument.kind == Kind::Name) {
            Some(&closure) => self.enter(closure, &[], path),
            None if argument.kind == Kind::Function => self.visit(argument.child(1), &mut path.clone()),
            None => self.visit(argument, &mut path.clone()),
        }
    }

    /// Runs a helper that the test's own file defines.
    fn follow(&mut self, call: &'a Node, path: &Path<'a>) -> bool {
        let (name, callee) = (call.name(), call.child(0));
        let is_own = callee.kind == Kind::Name || among(callee.child(0).name(), "self cls");
        let helper = self.closures.get(name).copied().or_else(|| self.variables.scope.find(name));
        let Some(helper) = helper.filter(|helper| is_own && helper.kind == Kind::Function) else { return false };
        self.test.stubs.insert(name.into());
        // A callback runs where the helper calls it.
        let is_called =
            |name: &str| helper.walk().any(|inner| inner.kind == Kind::Call && inner.child(0).is(Kind::Name, name));
        let passed = helper.child(0).children.iter().zip(call.rest());
        let callbacks: Vec<_> =
            passed.filter(|(name, argument)| argument.kind == Kind::Function && is_called(&name.text)).collect();
        self.closures.extend(callbacks.iter().map(|(name, callback)| (&*name.text, *callback)));
        self.enter(helper, call.rest(), path);
        for argument in call
            .rest()
            .iter()
            .filter(|argument| callbacks.iter().all(|(_, callback)| !std::ptr::eq(*argument, *callback)))
        {
            self.pass(argument, path);
            if argument.kind != Kind::Function {
                let value = self.variables.value(argument);
                self.note(&value);
            }
        }
        true
    }

    fn enter(&mut self, helper: &'a Node, arguments: &'a [Node], path: &Path<'a>) {
        if path.depth >= MAX_HELPER_DEPTH || self.helper_calls >= MAX_HELPER_CALLS {
            return;
        }
        self.helper_calls += 1;
        let values: Vec<Value> = arguments.iter().map(|argument| self.variables.value(argument)).collect();
        let parameters = helper.child(0).children.iter().filter(|parameter| !among(&parameter.text, "self cls"));
        let shadowed: Vec<_> = helper
            .walk()
            .filter(|name| name.kind == Kind::Name)
            .map(|name| (&*name.text, self.variables.locals.get(&*name.text).cloned()))
            .collect();
        parameters
            .zip(values)
            .for_each(|(parameter, value)| self.variables.bind(parameter, Value { truth: None, ..value }));
        self.visit(helper.child(1), &mut Path { depth: path.depth + 1, ..path.clone() });
        for (name, value) in shadowed {
            match value {
                Some(value) => self.variables.locals.insert(name, value),
                None => self.variables.locals.remove(name),
            };
        }
    }
}

fn reach_unless(left_out: Option<When>) -> Reach {
    match left_out {
        None => Reach::Always,
        Some(When::Always) => Reach::Never,
        Some(when) => Reach::Unless(when),
    }
}

fn is_failing(statement: &Node) -> bool {
    statement.kind == Kind::Throw && !statement.mentions("SkipTest")
        || statement.kind == Kind::Call && assertion::is_failure(statement)
}

pub fn reports_failure(code: &Node) -> bool {
    code.walk().any(is_failing)
}

fn is_dummy(definition: &Node) -> bool {
    definition.kind == Kind::Function && !reports_failure(definition) && !definition.mentions("expect assert")
}
