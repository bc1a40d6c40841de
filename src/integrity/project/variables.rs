//! A Makefile's variables, put into the recipes that use them.

use std::collections::HashMap;

/// A longer variable of a Makefile is a list of files, not of options.
const MAX_VARIABLE_BYTES: usize = 300;

/// The variables of a Makefile whose values are plain text.
pub fn make_variables(text: &str) -> HashMap<&str, String> {
    let mut variables: HashMap<&str, String> = HashMap::new();
    let assignments =
        text.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once('='));
    for (name, value) in assignments.filter(|(_, value)| !value.contains("$(") && value.len() <= MAX_VARIABLE_BYTES) {
        let known = variables.entry(name.trim_end_matches([':', '?', '+', ' '])).or_default();
        *known = if name.ends_with('+') && known.len() <= MAX_VARIABLE_BYTES {
            format!("{known} {value}")
        } else {
            value.trim().into()
        };
    }
    variables
}

pub fn expanded(recipe: &str, variables: &HashMap<&str, String>) -> String {
    let mut pieces = recipe.split("$(");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |done, piece| {
        match piece.split_once(')').and_then(|(name, rest)| Some((variables.get(name)?, rest))) {
            Some((value, rest)) => done + value + rest,
            None => done + "$(" + piece,
        }
    })
}
