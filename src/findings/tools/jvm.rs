//! What Maven and Gradle share: a stack trace names classes and bare files, and never a path.

use std::cell::OnceCell;
use std::collections::HashMap;

use crate::config::Globs;
use crate::findings::Place;
use crate::findings::ledger::Ledger;
use crate::findings::scan::{Location, location_within};
use crate::findings::trace::{called, is_java_library};
use crate::findings::transcript::Body;
use crate::text::file_name;
use crate::tree;

/// The project's source files by their names, looked for at the first failure.
#[derive(Default)]
pub struct Sources(OnceCell<HashMap<String, Vec<String>>>);

impl Sources {
    /// Records the failing test `id`. `module` names its part of the build, to tell files of one name apart.
    pub fn fail(&self, id: String, module: &str, body: &Body, ledger: &mut Ledger) {
        let files = self.0.get_or_init(|| files_by_name(&ledger.place));
        let own_path = |call: &str, at: &Location| {
            if files.is_empty() {
                return (!is_java_library(call)).then(|| at.path.to_owned());
            }
            let path = format!("/{}", package_path(call, at.path));
            let fitting = files.get(at.path)?.iter().filter(|file| file.ends_with(&path));
            fitting.max_by_key(|file| file.split('/').any(|folder| folder == module)).cloned()
        };
        ledger.test(|mut trace| {
            let mut test_file = None;
            for line in body.lines().map(str::trim).filter(|line| !is_elision(line)) {
                // Gradle's short form is `java.lang.AssertionError at CartTest.java:5`.
                let short = line.split_once(" at ").filter(|(_, place)| is_bare_place(place));
                let Some(call) = called(line).or(short.map(|(_, place)| place)) else {
                    trace.say(line);
                    continue;
                };
                short.into_iter().for_each(|(exception, _)| trace.say(exception));
                // A class loader or a module may stand before the class.
                let call = call.rsplit('/').next().unwrap_or(call);
                if let Some((path, at)) = location_within(call).and_then(|at| Some((own_path(call, &at)?, at))) {
                    trace.caller(&path, at.line);
                    let class = at.path.split('.').next();
                    if id.split(['.', ' ', '$']).any(|part| Some(part) == class) {
                        test_file = Some(path);
                    }
                }
            }
            trace.finding(id, test_file.as_deref())
        });
    }
}

fn files_by_name(place: &Place) -> HashMap<String, Vec<String>> {
    let mut files: HashMap<String, Vec<String>> = HashMap::new();
    if let (Some(root), Ok(globs)) = (&place.root, Globs::new(["*.{java,kt,groovy,scala}".to_owned()])) {
        for path in tree::find_on_disk(&root.join(&place.dir), &globs, "", usize::MAX).paths {
            files.entry(file_name(&path).to_owned()).or_default().push(path);
        }
    }
    files
}

/// `shop/Cart.java` for `shop.Cart.each(Cart.java:4)`. Kotlin's folders need not follow its packages.
fn package_path(call: &str, file: &str) -> String {
    let method = call.split_once('(').filter(|_| file.ends_with(".java")).map_or("", |(method, _)| method);
    match method.rsplitn(3, '.').nth(2) {
        Some(package) => format!("{}/{file}", package.replace('.', "/")),
        None => file.to_owned(),
    }
}

fn is_bare_place(text: &str) -> bool {
    location_within(text).is_some_and(|at| at.rest.is_empty()) && !text.contains([' ', '/'])
}

/// "... 12 more".
fn is_elision(text: &str) -> bool {
    text.starts_with("... ") && (text.ends_with(" more") || text.ends_with(" omitted"))
}
