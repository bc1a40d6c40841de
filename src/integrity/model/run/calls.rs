//! The calls in a test: assertions, skips, mocks, and helpers to follow.

use super::{CATCH_ALLS, Path, Run, reports_failure};
use crate::integrity::model::Reach;
use crate::integrity::model::assertion::{self, Assertion, Relation};
use crate::integrity::model::skips::{self, When};
use crate::integrity::model::value::Value;
use crate::integrity::paths::among;
use crate::integrity::syntax::{Kind, Language, Node, hash_of};

/// How deep helpers are followed, and how many calls of them in one test.
const MAX_HELPER_DEPTH: usize = 3;
const MAX_HELPER_CALLS: usize = 200;
const LOGGERS: &str =
    "print println println! eprintln! dbg! printf Println Printf Log Logf log warn info error debug warning";
/// Calls that hand back the failure of what they run, or drop it.
const SWALLOWERS: &str =
    "suppress catch_unwind allSettled catchThrowable InterceptGomegaFailure InterceptGomegaFailures";
const MOCKERS: &str = "patch object setattr spyOn stub replace mock doMock method when given";

impl<'a> Run<'a> {
    pub(super) fn call(&mut self, call: &'a Node, path: &mut Path<'a>) {
        let (name, callee) = (call.name(), call.child(0));
        if call.kind == Kind::Call && self.follow(call, path) {
            return;
        }
        // `expect` itself may have been replaced.
        if self.variables.scope.find(&call.root().text).is_some_and(is_dummy) && call.root().text == "expect" {
            return;
        }
        if [call.root(), call.child(1)].iter().any(|name| name.kind == Kind::Name && self.deaf.contains(&*name.text)) {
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
        if among(name, "setTimeout setImmediate") {
            inner.limit(Reach::Unless(When::Data));
        } else if among(name, SWALLOWERS) || name == "catch" && is_silent(call.child(1)) {
            inner.limit(Reach::Swallowed);
        }
        if let Some(assertions) = assertion::read(call) {
            assertions.iter().for_each(|assertion| self.check(assertion, call.line, &inner));
            if assertions.iter().any(|assertion| assertion.relation == Relation::Raises && !assertion.negated) {
                self.test
                    .names
                    .extend(call.rest().iter().map(Node::name).filter(|name| !name.is_empty()).map(Into::into));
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
        if name == "then" && call.child(1).kind == Kind::Function {
            let promised = self.variables.value(callee.child(0));
            self.variables.bind(call.child(1).child(0).child(0), promised);
        }
        self.note_mock(call);
        self.test.names.insert(name.into());
        for argument in &call.children {
            self.pass(argument, &inner);
            self.note_callback(if argument.kind == Kind::Pair { argument.child(1) } else { argument });
            if !matches!(argument.kind, Kind::Function | Kind::Member | Kind::Call) {
                let value = self.variables.value(argument);
                self.note(&value);
                if argument.kind != Kind::Name {
                    self.test.setup.extend(value.literals);
                }
            }
        }
    }

    /// A function that is handed to a call is taken to run.
    fn pass(&mut self, argument: &'a Node, path: &Path<'a>) {
        let is_check = |found: &&Node| found.kind == Kind::Function && self.language == Language::Go && asserts(found);
        let named = || {
            self.closures
                .get(argument.name())
                .copied()
                .or_else(|| self.variables.scope.find(argument.name()).filter(is_check))
        };
        match (argument.kind == Kind::Name).then(named).flatten() {
            Some(closure) => self.enter(closure, &[], path),
            None if argument.kind == Kind::Function => {
                self.note_scenery(argument);
                self.visit(argument.child(1), &mut path.clone());
            }
            None => self.visit(argument, &mut path.clone()),
        }
    }

    /// The function of this name that the test or its file defines.
    fn own_function(&self, name: &str) -> Option<&'a Node> {
        let found = self.closures.get(name).copied().or_else(|| self.variables.scope.find(name));
        found.filter(|found| found.kind == Kind::Function)
    }

    fn note_callback(&mut self, argument: &Node) {
        let function = (argument.kind == Kind::Name).then(|| self.own_function(&argument.text)).flatten();
        if let Some(function) = function.filter(|function| !asserts(function)) {
            self.test.callbacks = hash_of((self.test.callbacks, function.child(1)));
        }
    }

    /// A callback that asserts nothing is one of the test's inputs.
    pub(super) fn note_scenery(&mut self, callback: &Node) {
        if !asserts(callback) {
            self.test
                .setup
                .extend(callback.walk().filter(|part| part.kind == Kind::Text).map(|text| text.text.as_str().into()));
        }
    }

    /// Runs a helper that the test's own file defines.
    pub(super) fn follow(&mut self, call: &'a Node, path: &Path<'a>) -> bool {
        let callee = called(call);
        let name = callee.name();
        let Some(helper) = self.own_function(name).filter(|_| is_own(callee)) else { return false };
        self.note_local(name, helper);
        // A callback runs where the helper calls it.
        let is_called =
            |name: &str| helper.walk().any(|inner| inner.kind == Kind::Call && called(inner).is(Kind::Name, name));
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
        let bindings = self.bindings(helper, arguments);
        let shadowed: Vec<_> = helper
            .walk()
            .filter(|name| name.kind == Kind::Name)
            .map(|name| (&*name.text, self.variables.locals.get(&*name.text).cloned()))
            .collect();
        for (parameter, value) in bindings {
            self.variables.bind(parameter, Value { truth: None, presumed: None, ..value });
        }
        self.visit(helper.child(1), &mut Path { depth: path.depth + 1, ..path.clone() });
        for (name, value) in shadowed {
            match value {
                Some(value) => self.variables.locals.insert(name, value),
                None => self.variables.locals.remove(name),
            };
        }
    }

    /// Each of the helper's parameters that `arguments` fill, with its value.
    fn bindings(&mut self, helper: &'a Node, arguments: &'a [Node]) -> Vec<(&'a Node, Value)> {
        let parameters: Vec<&Node> =
            helper.child(0).children.iter().filter(|parameter| !among(&parameter.text, "self cls")).collect();
        let mut bindings = Vec::new();
        for (at, argument) in arguments.iter().enumerate() {
            let by_keyword =
                parameters.iter().find(|name| argument.kind == Kind::Pair && name.text == argument.child(0).text);
            let (parameter, value) = match (by_keyword, parameters.get(at)) {
                (Some(parameter), _) => (parameter, self.variables.value(argument.child(1))),
                // The last parameter gathers those that are left over.
                (_, Some(parameter)) if at + 1 == parameters.len() && arguments.len() > parameters.len() => (
                    parameter,
                    Value::joined((Kind::List, ""), arguments[at..].iter().map(|part| self.variables.value(part))),
                ),
                (_, Some(parameter)) => (parameter, self.variables.value(argument)),
                (None, None) => continue,
            };
            bindings.push((*parameter, value));
        }
        bindings
    }

    /// A function of the test's own may stand in for the program's, unless it goes on to call that.
    pub(super) fn note_local(&mut self, name: &str, function: &Node) {
        // One that hands back `assertThat(…)` leaves the rest of the assertion to its caller.
        let starts_assertion =
            || function.walk().any(|part| part.kind == Kind::Leave && assertion::read(part.child(0)).is_some());
        if self.test.own_functions.insert(name.into()) && !function.mentions(name) && !starts_assertion() {
            self.test.stubs.insert(name.into());
        }
    }

    pub(super) fn note_locals_in(&mut self, code: &'a Node) {
        for callee in
            code.walk().filter(|call| call.kind == Kind::Call).map(|call| call.child(0)).filter(|callee| is_own(callee))
        {
            if let Some(function) = self.own_function(callee.name()) {
                self.note_local(callee.name(), function);
            }
        }
    }

    pub(super) fn note_mock(&mut self, call: &'a Node) {
        // Mockito's `doReturn(answer).when(spy).method(…)`.
        if call.child(0).child(0).name() == "when" && call.root().text.starts_with("do") {
            self.test.stubs.insert(call.name().into());
        }
        if call.kind == Kind::Call && among(call.name(), MOCKERS) {
            let targets = call.rest().iter().flat_map(Node::walk).filter_map(|part| match part.kind {
                Kind::Text => part.text.rsplit('.').next(),
                Kind::Pair | Kind::Call => Some(part.name()),
                _ => None,
            });
            self.test.stubs.extend(targets.map(Into::into));
        }
    }
}

pub(super) fn asserts(code: &Node) -> bool {
    code.walk().any(|part| part.kind == Kind::Call && (assertion::is_failure(part) || assertion::read(part).is_some()))
}

/// What `call` runs. Java runs a lambda through a method.
fn called(call: &Node) -> &Node {
    let (callee, object) = (call.child(0), call.child(0).child(0));
    let runs_lambda = callee.kind == Kind::Member
        && object.kind == Kind::Name
        && call.rest().is_empty()
        && !among(&object.text, "self cls");
    if runs_lambda && among(&callee.text, "run call execute") { object } else { callee }
}

fn is_own(callee: &Node) -> bool {
    callee.kind == Kind::Name || among(callee.child(0).name(), "self cls")
}

fn is_dummy(definition: &Node) -> bool {
    definition.kind == Kind::Function && !reports_failure(definition) && !definition.mentions("expect assert")
}
