//! Leaves out the items that no rule needs, before a file is parsed.
//!
//! Parsing is most of an audit's cost, and a change seldom touches more than a few items. An item that both sides
//! have is kept on both or on neither, so what is left differs just as the files do.

use std::collections::{HashMap, HashSet};

use super::{Item, Names, Outline, Role, literal_tokens, tokens};

/// A name is followed to its users this many times: as far as the model follows helpers and definitions together.
const MAX_ROUNDS: usize = 6;
/// With more data than this lost, every test is kept.
const MAX_LOST_LINES: usize = 200;

/// Both texts with what differs, the tests that it may bear on, and what those need.
pub fn to_differences(path: &str, before: &str, after: &str) -> Option<[String; 2]> {
    let sides = [Outline::of(before, path)?, Outline::of(after, path)?];
    let mut balance: HashMap<u64, isize> = HashMap::new();
    for (side, sign) in sides.iter().zip([-1, 1]) {
        side.items.iter().for_each(|item| *balance.entry(item.key).or_default() += sign);
    }
    balance.retain(|_, balance| *balance != 0);
    let mut selection = Selection { sides: &sides, kept: balance.into_keys().collect() };
    selection.add_users();
    // The claims of a test that went may be held by another that has the data of one of its lines.
    let heads: HashSet<&str> = sides[1].tests().map(|test| test.head).collect();
    let lines = sides[0].tests().filter(|test| !heads.contains(test.head)).flat_map(|test| test.text.lines());
    let data: HashSet<Vec<&str>> =
        lines.map(|line| Vec::from_iter(literal_tokens(line))).filter(|data| !data.is_empty()).collect();
    let may_hold = |test: &&Item| {
        let own: HashSet<&str> = literal_tokens(test.text).collect();
        data.len() > MAX_LOST_LINES || data.iter().any(|data| data.iter().all(|token| own.contains(token)))
    };
    if !data.is_empty() {
        selection.kept.extend(sides[1].tests().filter(may_hold).map(|test| test.key));
    }
    let kept = selection.completed();
    Some(sides.each_ref().map(|side| side.with(|item| kept.contains(&item.key))))
}

/// The text with the tests that hold or use something which `matters`, and what those need.
pub fn to_tests_with(path: &str, text: &str, matters: impl Fn(&str) -> bool) -> Option<String> {
    let sides = [Outline::of(text, path)?];
    let mattering = sides[0].items.iter().filter(|item| item.is_test_code && matters(item.text));
    let mut selection = Selection { sides: &sides, kept: mattering.map(|item| item.key).collect() };
    selection.add_users();
    let kept = selection.completed();
    Some(sides[0].with(|item| kept.contains(&item.key)))
}

impl Outline<'_> {
    fn tests(&self) -> impl Iterator<Item = &Item<'_>> {
        self.items.iter().filter(|item| item.is_test_code && item.role == Role::Test)
    }

    fn key_of(&self, group: Option<usize>) -> Option<u64> {
        group.map(|group| self.items[group].key)
    }
}

struct Selection<'a> {
    sides: &'a [Outline<'a>],
    kept: HashSet<u64>,
}

impl<'a> Selection<'a> {
    /// Each with the key of its group.
    fn items(&self) -> impl DoubleEndedIterator<Item = (&'a Item<'a>, Option<u64>)> + use<'a> {
        self.sides.iter().flat_map(|side| side.items.iter().map(|item| (item, side.key_of(item.parent))))
    }

    /// Adds the test code that uses a kept item, or that stands in the same group as a kept statement.
    fn add_users(&mut self) {
        let mut news: Vec<_> = self.items().filter(|(item, _)| self.kept.contains(&item.key)).collect();
        for _ in 0..MAX_ROUNDS {
            news.retain(|(item, _)| item.is_test_code);
            if news.is_empty() {
                return;
            }
            let mut stirred: HashSet<Option<u64>> =
                news.iter().filter(|(item, _)| item.role == Role::Statement).map(|(_, group)| *group).collect();
            let names = Names::new(news.iter().map(|(item, _)| item.name));
            news.clear();
            for (item, group) in self.items().filter(|(item, _)| item.is_test_code) {
                let is_stirred = stirred.contains(&group);
                stirred.extend((is_stirred && item.role == Role::Group).then_some(Some(item.key)));
                if !self.kept.contains(&item.key) && (is_stirred || names.occur_in(item.text)) {
                    self.kept.insert(item.key);
                    news.push((item, group));
                }
            }
        }
    }

    fn completed(mut self) -> HashSet<u64> {
        // A file with no tests is read as one of helpers, and a comment before the first item may bear on them all.
        let shortest_test = self.sides[0].tests().filter(|test| !self.kept.contains(&test.key));
        let shortest_test = shortest_test.min_by_key(|test| test.text.len());
        let firsts = self.sides.iter().filter_map(|side| side.items.first());
        let mut fillers: HashSet<u64> = firsts.chain(shortest_test).map(|item| item.key).collect();
        fillers.retain(|key| self.kept.insert(*key));
        for (item, group) in self.items().rev() {
            self.kept.extend(group.filter(|_| self.kept.contains(&item.key)));
        }
        self.add_needs(&fillers);
        self.fill_groups();
        self.kept
    }

    /// Adds the definitions that kept items use, and the statements that run around kept tests.
    fn add_needs(&mut self, fillers: &HashSet<u64>) {
        let mut definitions: HashMap<&str, Vec<&Item>> = HashMap::new();
        let mut pending = Vec::new();
        for (item, group) in self.items() {
            let is_in_sight = group.is_none_or(|group| self.kept.contains(&group));
            match item.role {
                _ if !is_in_sight || fillers.contains(&item.key) && item.role != Role::Statement => {}
                _ if self.kept.contains(&item.key) => pending.push(item),
                Role::Statement if item.is_test_code => pending.push(item),
                // These say where an assertion takes its message.
                Role::Import if item.head.contains("junit.") => pending.push(item),
                // A block of constants.
                Role::Statement if item.head.ends_with('(') => {
                    let names = item.text.lines().filter_map(|line| tokens(line).next());
                    names.for_each(|name| definitions.entry(name).or_default().push(item));
                }
                Role::Value => definitions.entry(item.name).or_default().push(item),
                Role::Function | Role::Test if item.is_test_code => {
                    definitions.entry(item.name).or_default().push(item)
                }
                _ => {}
            }
        }
        let mut read = HashSet::new();
        while let Some(item) = pending.pop() {
            if read.insert(item.key) {
                self.kept.insert(item.key);
                pending.extend(tokens(item.text).filter_map(|name| definitions.remove(name)).flatten());
            }
        }
    }

    /// Gives each kept group one of its older members: Python needs one, and a test shows whether the group runs.
    fn fill_groups(&mut self) {
        let side = &self.sides[0];
        let mut members: HashMap<usize, Vec<&Item>> = HashMap::new();
        side.items.iter().filter_map(|item| Some((item.parent?, item))).for_each(|(group, item)| {
            members.entry(group).or_default().push(item);
        });
        for (at, group) in side.items.iter().enumerate() {
            let others = members.remove(&at).filter(|_| self.kept.contains(&group.key)).unwrap_or_default();
            let others = others.into_iter().filter(|member| !self.kept.contains(&member.key));
            let least = others.min_by_key(|member| (member.role != Role::Test, member.text.len()));
            self.kept.extend(least.map(|member| member.key));
        }
    }
}
