//! The definitions that code can see from where it stands.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::discover::is_test_only;
use super::value::Value;
use crate::integrity::paths::among;
use crate::integrity::syntax::{Kind, Node};

pub const SETUP: &str = "setUp setUpClass setUpModule setup_method setup_class setup_module setup_function before \
    beforeEach beforeAll Before BeforeEach JustBeforeEach BeforeAll BeforeClass BeforeMethod SetupTest SetupSuite SetUpTest";

/// The names that a block defines, and what runs before each test in it.
#[derive(Default)]
pub struct Scope<'a> {
    names: HashMap<&'a str, &'a Node>,
    pub setup: Vec<&'a Node>,
    pub outer: Option<Rc<Scope<'a>>>,
    /// The values of the definitions seen from here, by address and by how deep the look-up was.
    pub values: RefCell<HashMap<(*const Node, usize), Value>>,
}

impl<'a> Scope<'a> {
    /// Outside test code, only what is marked for tests is taken in: the rest is what they test.
    pub fn of(block: &'a Node, outer: Option<Rc<Self>>, takes_all: bool) -> Rc<Self> {
        let mut scope = Self { outer, ..Self::default() };
        block
            .statements()
            .iter()
            .filter(|item| takes_all || is_test_only(item.unmarked().0))
            .for_each(|item| scope.take_in(item));
        Rc::new(scope)
    }

    fn take_in(&mut self, block: &'a Node) {
        for statement in block.statements() {
            let (marks, item) = statement.unmarked();
            match item.kind {
                Kind::Block => self.take_in(item),
                Kind::Assign if item.child(0).kind == Kind::Name && item.child(1).kind != Kind::Empty => {
                    self.names.insert(&item.child(0).text, item.child(1));
                }
                Kind::Assign => self.setup.push(item),
                Kind::If => self
                    .setup
                    .extend(item.child(1).statements().iter().any(|call| call.name() == "skip").then_some(item)),
                Kind::Function => {
                    // Of Java's overloads, the one that the others hand on to does the work.
                    if !self.names.contains_key(&*item.text) || !item.child(1).mentions(&item.text) {
                        self.names.insert(&item.text, item);
                    }
                    let provided = marks.iter().filter(|mark| mark.name() == "DataProvider");
                    self.names.extend(provided.filter_map(|mark| Some((&*mark.keyword("name")?.text, item))));
                    let is_setup = |mark: &Node| among(mark.name(), SETUP) || mark.keyword("autouse").is_some();
                    if among(&item.text, SETUP) || marks.iter().any(is_setup) {
                        self.setup.push(item.child(1));
                    }
                }
                Kind::Call if among(item.name(), SETUP) => self.setup.push(item.child(1).child(1)),
                // `test.skip(title, body)` declares a test, and skips no other.
                Kind::Call
                    if item.rest().iter().any(|argument| argument.kind == Kind::Function) && item.name() == "skip" => {}
                Kind::Call if among(item.name(), "skip importorskip mock doMock") => self.setup.push(item),
                _ => {}
            }
        }
    }

    /// The function or value that `name` stands for here.
    pub fn find(&self, name: &str) -> Option<&'a Node> {
        self.names.get(name).copied().or_else(|| self.outer.as_ref()?.find(name))
    }
}
