//! What a test's decorators and annotations add to it, and the tables that it runs over.

use super::{CATCH_ALLS, Path, Run};
use crate::integrity::model::assertion::{Assertion, Relation};
use crate::integrity::model::discover::Mark;
use crate::integrity::model::value::Value;
use crate::integrity::model::{Check, Reach, skips};
use crate::integrity::paths::among;
use crate::integrity::syntax::{Kind, Node};

impl<'a> Run<'a> {
    pub(super) fn mark(&mut self, mark: Mark<'a>, path: &mut Path<'a>) {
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
            name @ ("case" | "test_case" | "example" | "Entry" | "FEntry") => {
                let cells = said.rest().iter().skip(usize::from(name.ends_with("Entry")));
                let row = Value::joined((), cells.map(|cell| self.variables.value(cell)));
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
            "Test" if let Some(provider) = said.keyword("dataProvider") => {
                let table = self.variables.named(&provider.text);
                self.rows(&table, path);
            }
            "should_panic" | "Test"
                if said.name() != "Test"
                    || said.keyword("expected").or(said.keyword("expectedExceptions")).is_some() =>
            {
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

    pub(super) fn table(&mut self, table: &'a Node, path: &Path<'a>) {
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
}
