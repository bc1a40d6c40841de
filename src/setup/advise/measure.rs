//! Additions to `donegate.toml`, written so that the rest of the file stays as it is.

use std::fmt;

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use crate::config::{Config, FILE_NAME};
use crate::error::{Error, Result};

/// An addition to the config: entries for a list, a string or a variable.
#[derive(Debug, Clone)]
pub struct Measure {
    table: Vec<String>,
    key: String,
    setting: Setting,
    /// For the person who reads the proposal. It is not written.
    pub note: Option<String>,
}

#[derive(Debug, Clone)]
pub(super) enum Setting {
    Text(String),
    Entries(Vec<String>),
    /// A table with one name and its value.
    Variable(&'static str, &'static str),
}

impl Measure {
    pub(super) fn new(table: &[&str], key: &str, setting: Setting) -> Self {
        Self { table: table.iter().map(|name| name.to_string()).collect(), key: key.to_owned(), setting, note: None }
    }

    pub(super) fn protect(key: &str, entry: &str) -> Self {
        Self::new(&["protect"], key, Setting::Entries(vec![entry.to_owned()]))
    }

    /// Another key of the same table.
    pub(super) fn beside(&self, key: &str, setting: Setting) -> Self {
        Self { table: self.table.clone(), key: key.to_owned(), setting, note: None }
    }

    /// Whether its table is there, or would lie in an inline table, which no later header may extend.
    fn has_place_in(&self, document: &DocumentMut) -> bool {
        let mut item = document.as_item();
        for name in &self.table {
            let Some(inner) = item.get(name) else { return item.is_inline_table() };
            item = inner;
        }
        true
    }

    /// Nothing if the document has another kind of value in its place.
    fn write(&self, document: &mut DocumentMut) -> Option<()> {
        let mut table: &mut dyn TableLike = document.as_table_mut();
        for name in &self.table {
            let mut new = Table::new();
            new.set_implicit(true);
            if !table.contains_key(name) {
                table.insert(name, Item::Table(new));
            }
            table = table.get_mut(name)?.as_table_like_mut()?;
        }
        match &self.setting {
            Setting::Text(text) => _ = table.insert(&self.key, value(text)),
            Setting::Variable(name, text) => {
                _ = table.insert(&self.key, value(toml_edit::InlineTable::from_iter([(*name, *text)])))
            }
            Setting::Entries(entries) => {
                let list = table.entry(&self.key).or_insert(value(Array::new())).as_array_mut()?;
                entries.iter().for_each(|entry| append(list, entry));
            }
        }
        Some(())
    }
}

/// In a list with one entry to a line, the new one gets its own, and the last one keeps its comment.
fn append(list: &mut Array, entry: &str) {
    let space = |raw: Option<&toml_edit::RawString>| raw.and_then(|raw| raw.as_str()).unwrap_or_default().to_owned();
    let Some(last) = list.iter_mut().last() else { return list.push(entry) };
    let (before, after) = (space(last.decor().prefix()), space(last.decor().suffix()));
    let Some((_, indent)) = before.rsplit_once('\n') else { return list.push(entry) };
    last.decor_mut().set_suffix("");
    let trailing = after + &space(Some(list.trailing()));
    list.push_formatted(toml_edit::Value::from(entry).decorated(format!("{}\n{indent}", trailing.trim_end()), ""));
    list.set_trailing("\n");
    list.set_trailing_comma(true);
}

/// `source` with the measures added and all its comments kept. It is validated.
pub fn amend<'a>(source: &str, measures: impl IntoIterator<Item = &'a Measure>) -> Result<String> {
    let unfit = |cause: &dyn fmt::Display| {
        Error::usage(format!("cannot add to {FILE_NAME}: {cause}")).hint("copy the settings in by hand")
    };
    let mut document: DocumentMut = source.replace("\r\n", "\n").parse().map_err(|cause| unfit(&cause))?;
    // New tables go at the very end. The library would put them above the comments that close the file.
    let mut additions = DocumentMut::new();
    for measure in measures {
        let target = if measure.has_place_in(&document) { &mut document } else { &mut additions };
        measure.write(target).ok_or_else(|| unfit(&format!("`{}` is not a list", measure.key)))?;
    }
    let parts = [document.to_string(), additions.to_string()];
    let parts: Vec<&str> = parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty()).collect();
    let amended = parts.join("\n\n") + "\n";
    Config::parse(&amended)?;
    Ok(if source.contains("\r\n") { amended.replace('\n', "\r\n") } else { amended })
}
