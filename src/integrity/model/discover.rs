//! Finds the tests in a file, the way that each language's runners do.

use std::collections::HashSet;
use std::rc::Rc;

use super::scope::Scope;
use super::skips::is_focus;
use super::value::Word;
use crate::integrity::paths::{self, among};
use crate::integrity::syntax::{EMPTY, Kind, Language, Node, Parsed, hash_of};

pub const TEST_CALLS: &str = "it test specify xit xtest xspecify fit It FIt PIt XIt Specify FSpecify PSpecify XSpecify \
    DescribeTable FDescribeTable PDescribeTable XDescribeTable";
pub const SUITE_CALLS: &str = "describe context suite xdescribe xcontext fdescribe Describe FDescribe PDescribe \
    XDescribe Context FContext PContext XContext When FWhen PWhen XWhen";
const MODIFIERS: &str = "skip only todo failing fails fail fixme skipIf runIf if each for concurrent sequential serial \
    parallel ignore expectFailure";
/// Ginkgo takes these among a test's arguments.
const DECORATORS: &str = "Focus Pending Label Entry FEntry";
pub const TEST_MARKS: &str = "test rstest test_case test_matrix quickcheck proptest gtest wasm_bindgen_test Test ParameterizedTest RepeatedTest \
    TestFactory TestTemplate";

/// Something written on or around a test that bears on whether and how it runs.
#[derive(Clone, Copy, Hash)]
pub enum Mark<'a> {
    /// A decorator, attribute, annotation, modifier or option.
    Said(&'a Node),
    /// The test is declared only when this condition has this value.
    Under(&'a Node, bool),
    /// The test is declared once for each of these.
    Rows(&'a Node),
}

pub struct Declared<'a> {
    pub name: String,
    /// The classes, modules or suites around it.
    pub within: String,
    pub line: u32,
    pub marks: Vec<Mark<'a>>,
    pub function: &'a Node,
    /// What the runner hands to the function after its context.
    pub arguments: &'a [Node],
    pub scope: Rc<Scope<'a>>,
    /// Whether a runner finds it.
    pub collected: bool,
    /// A function that tests may call, and no test itself.
    pub is_helper: bool,
    /// The title of the outermost suite around it that is focused.
    pub focused_suite: Option<Word>,
}

impl Declared<'_> {
    pub fn code_hash(&self) -> u64 {
        hash_of((&self.marks, &self.function.children))
    }
}

/// Where a statement stands.
#[derive(Clone)]
struct Place<'a> {
    within: String,
    marks: Vec<Mark<'a>>,
    scope: Rc<Scope<'a>>,
    collected: bool,
    in_test_code: bool,
    /// In a class whose `test…` methods are tests with no annotation.
    in_test_case: bool,
    focused_suite: Option<Word>,
}

struct Search<'a> {
    language: Language,
    /// Classes that others in the file inherit from, and so run through them.
    bases: HashSet<&'a str>,
    found: Vec<Declared<'a>>,
}

pub fn declared<'a>(parsed: &'a Parsed, path: &str) -> Vec<Declared<'a>> {
    let classes = parsed.root.children.iter().map(|item| item.unmarked().1).filter(|item| item.kind == Kind::Group);
    let bases = classes.flat_map(|class| &class.child(0).children).map(Node::name).collect();
    let mut search = Search { language: parsed.language, bases, found: Vec::new() };
    let place = Place {
        within: String::new(),
        marks: Vec::new(),
        scope: Rc::default(),
        collected: true,
        in_test_code: paths::is_test_path(path),
        in_test_case: false,
        focused_suite: None,
    };
    search.block(&parsed.root, place);
    if parsed.language == Language::Python {
        // A later definition replaces an earlier one of the same name.
        let mut seen = HashSet::new();
        for test in search.found.iter_mut().rev() {
            test.collected &= seen.insert((test.within.clone(), test.name.clone()));
        }
    }
    search.found
}

fn needs_test_build(predicate: &Node) -> bool {
    match predicate.name() {
        "cfg" | "all" => predicate.rest().iter().any(needs_test_build),
        "any" => !predicate.rest().is_empty() && predicate.rest().iter().all(needs_test_build),
        name => among(name, "test doctest"),
    }
}

/// Whether a Rust item exists only in a test build.
pub fn is_test_only(marks: &[Node]) -> bool {
    marks.iter().any(|mark| among(mark.name(), TEST_MARKS) || mark.name() == "cfg" && needs_test_build(mark))
}

impl<'a> Search<'a> {
    fn block(&mut self, block: &'a Node, mut place: Place<'a>) {
        place.scope = Scope::of(block, Some(place.scope), place.in_test_code);
        for statement in block.statements() {
            let (marks, item) = statement.unmarked();
            let value = item.child(1);
            match (item.kind, item.child(0).name()) {
                (Kind::Empty, _) => place.marks.extend(marks.iter().map(Mark::Said)),
                (Kind::Assign, "pytestmark") if value.kind == Kind::List => {
                    place.marks.extend(value.children.iter().map(Mark::Said));
                }
                (Kind::Assign, "pytestmark") => place.marks.push(Mark::Said(value)),
                (Kind::Assign, "__test__") => place.collected &= !value.is(Kind::Constant, "false"),
                _ => {}
            }
        }
        for statement in block.statements() {
            self.statement(statement, &place);
            if statement.kind == Kind::Leave {
                place.collected = false;
            }
        }
    }

    fn statement(&mut self, statement: &'a Node, place: &Place<'a>) {
        let (marks, item) = statement.unmarked();
        let inside = |more: &[Mark<'a>]| {
            let mut inner = place.clone();
            inner.marks.extend(marks.iter().map(Mark::Said).chain(more.iter().copied()));
            inner.in_test_code |= is_test_only(marks);
            inner
        };
        let is_named = item.child(1).kind == Kind::Name && item.children.len() > 2;
        match item.kind {
            Kind::Function => self.function(item, marks, inside(&[])),
            Kind::Assign if item.child(1).kind == Kind::Function && place.in_test_code => {
                self.add(item.child(0).name(), item.child(1), inside(&[]), true);
                self.block(item.child(1).child(1), inside(&[]));
            }
            Kind::Group => self.group(item, marks, inside(&[])),
            Kind::If => {
                self.block(item.child(1), inside(&[Mark::Under(item.child(0), true)]));
                self.block(item.child(2), inside(&[Mark::Under(item.child(0), false)]));
            }
            Kind::Loop => self.block(item.child(2), inside(&[Mark::Rows(item.child(1))])),
            // Ginkgo's `var _ = Describe(…)`.
            Kind::Assign if item.child(0).text == "_" => self.statement(item.child(1), place),
            Kind::Call if self.language.is_javascript() || self.language == Language::Go => {
                self.call(item, inside(&[]))
            }
            // A macro among the tests that starts with a bare name declares a test of that name.
            Kind::Call if self.language == Language::Rust && place.in_test_code && is_named => {
                self.add(&item.child(1).text, item, inside(&[]), false);
            }
            Kind::Block | Kind::Try => item.children.iter().for_each(|child| self.statement(child, place)),
            _ => {}
        }
    }

    fn add(&mut self, name: &str, function: &'a Node, place: Place<'a>, is_helper: bool) {
        let Place { within, marks, scope, collected, focused_suite, .. } = place;
        let line = function.line;
        self.found.push(Declared {
            name: name.to_owned(),
            within,
            line,
            marks,
            function,
            arguments: &[],
            scope,
            collected,
            is_helper,
            focused_suite,
        });
    }

    fn function(&mut self, function: &'a Node, marks: &'a [Node], mut place: Place<'a>) {
        let name = function.text.as_str();
        let has = |names: &str| marks.iter().any(|mark| among(mark.name(), names));
        let is_test = match self.language {
            Language::Python => name.starts_with("test") && !has("fixture"),
            Language::Go => {
                let rest = ["Test", "Fuzz"].iter().find_map(|prefix| name.strip_prefix(prefix));
                name != "TestMain" && rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase))
            }
            Language::Rust => has(TEST_MARKS),
            Language::Java => {
                has(TEST_MARKS)
                    || place.in_test_case && name.starts_with("test") && function.child(0).children.is_empty()
            }
            Language::TypeScript | Language::Tsx => false,
        };
        place.collected &= !has("private static");
        if self.language.is_javascript() {
            self.block(function.child(1), place.clone());
        }
        // Nothing calls a benchmark or an example, so neither is a helper.
        let stands_alone =
            self.language == Language::Go && (name.starts_with("Benchmark") || name.starts_with("Example"));
        if is_test || place.in_test_code && !stands_alone {
            self.add(name, function, place, !is_test);
        }
    }

    fn group(&mut self, group: &'a Node, marks: &'a [Node], mut place: Place<'a>) {
        let has = |names: &str| marks.iter().any(|mark| among(mark.name(), names));
        place.in_test_case = group.child(0).children.iter().any(|base| base.name().contains("Test"));
        place.collected &= match self.language {
            Language::Python => {
                // A base from another file may be a `TestCase`.
                let has_base = group.child(0).children.iter().any(|base| !among(base.name(), "object ABC metaclass"));
                has_base || group.text.starts_with("Test") || self.bases.contains(&*group.text)
            }
            Language::Java => (place.within.is_empty() || has("Nested static")) && !has("abstract"),
            _ => true,
        };
        place.within = format!("{}{}::", place.within, group.text);
        // A class's `static` says nothing of its methods.
        place.marks.retain(|mark| !matches!(mark, Mark::Said(said) if among(said.name(), "static private")));
        self.block(group.child(1), place);
    }

    /// `describe(…)`, `it(…)`, or any other call whose callbacks may hold them.
    fn call(&mut self, call: &'a Node, mut place: Place<'a>) {
        // Mocha's `it(…).timeout(…)`.
        let call = call
            .chain()
            .find(|link| link.kind == Kind::Call && !among(link.name(), "timeout slow retries"))
            .unwrap_or(call);
        let callbacks = || call.rest().iter().filter(|argument| argument.kind == Kind::Function);
        let Some(role) = role(call.child(0), &mut place, 0) else {
            if among(call.name(), "forEach map") {
                place.marks.push(Mark::Rows(call.child(0).child(0)));
            }
            return callbacks().for_each(|callback| self.block(callback.child(1), place.clone()));
        };
        let first = call.child(1);
        let options = call.rest().iter().filter(|argument| argument.kind == Kind::List);
        let decorators = call.rest().iter().filter(|argument| among(argument.name(), DECORATORS));
        place.marks.extend(options.flat_map(|options| &options.children).chain(decorators).map(Mark::Said));
        let title = title(first.keyword("name").unwrap_or(first));
        let named = call.rest().iter().enumerate().skip(1).find_map(|(at, argument)| {
            let found = place.scope.find(&argument.text).filter(|_| argument.kind == Kind::Name)?;
            // AVA's `test.macro(function)`.
            let function =
                if found.name() == "macro" { found.child(1).keyword("exec").unwrap_or(found.child(1)) } else { found };
            (function.kind == Kind::Function).then(|| (function, &call.rest()[at + 1..]))
        });
        let written = callbacks().next_back().or_else(|| first.keyword("fn")).map(|callback| (callback, &[][..]));
        // Anything else after the title, such as a wrapped function, is taken to run.
        let (callback, arguments) =
            written.or(named).unwrap_or((if call.rest().len() > 1 { call } else { &EMPTY }, &[]));
        if among(role, SUITE_CALLS) {
            if place.marks.iter().any(|mark| matches!(mark, Mark::Said(said) if is_focus(said))) {
                place.focused_suite.get_or_insert_with(|| title.as_str().into());
            }
            place.within = format!("{}{title} > ", place.within);
            let wrapped = callback.walk().find(|part| part.kind == Kind::Function);
            self.block(wrapped.unwrap_or(&EMPTY).child(1), place);
        } else {
            self.add(&title, callback, place, false);
            self.found.last_mut().into_iter().for_each(|test| (test.line, test.arguments) = (call.line, arguments));
        }
    }
}

/// The name that `code` gives a test or a suite. What is known only at run time stands as `${…}`.
fn title(code: &Node) -> String {
    match code.kind {
        Kind::Text | Kind::Number | Kind::Function => code.text.clone(),
        Kind::Binary if code.text == "+" => code.children.iter().map(title).collect(),
        _ => code.template().map_or_else(|| format!("${{{}}}", outline(code)), String::from),
    }
}

fn outline(code: &Node) -> String {
    match code.kind {
        Kind::Member => format!("{}.{}", outline(code.child(0)), code.text),
        Kind::Call => {
            format!("{}({})", outline(code.child(0)), code.rest().iter().map(outline).collect::<Vec<_>>().join(", "))
        }
        Kind::Text => format!("{:?}", code.text),
        Kind::Name | Kind::Number | Kind::Constant => code.text.clone(),
        _ => "…".into(),
    }
}

/// Which of the runner's functions `callee` is, through aliases and modifiers, which go to `place`.
fn role<'a>(callee: &'a Node, place: &mut Place<'a>, aliases: u8) -> Option<&'a str> {
    let is_runner = |name: &str| among(name, TEST_CALLS) || among(name, SUITE_CALLS);
    let found = match callee.kind {
        Kind::Name => {
            let alias = place.scope.find(&callee.text).filter(|_| aliases < 3);
            let aliased = alias.and_then(|alias| role(alias, place, aliases + 1));
            aliased.or(is_runner(&callee.text).then_some(&callee.text))?
        }
        Kind::Member if is_runner(&callee.text) && among(callee.child(0).name(), "test Deno t QUnit") => &callee.text,
        Kind::Member if among(&callee.text, MODIFIERS) => role(callee.child(0), place, aliases)?,
        Kind::Call if callee.child(0).kind == Kind::Member => {
            among(callee.name(), MODIFIERS).then(|| role(callee.child(0).child(0), place, aliases))??
        }
        Kind::If => {
            let skips_if_true = callee.child(1).mentions("skip xit xdescribe");
            let found = role(callee.child(if skips_if_true { 2 } else { 1 }), place, aliases)?;
            place.marks.push(Mark::Under(callee.child(0), !skips_if_true));
            return Some(found);
        }
        _ => return None,
    };
    place.marks.push(Mark::Said(callee));
    Some(found)
}
