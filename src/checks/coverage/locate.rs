//! Which of the project's files a name in a report stands for.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use super::report::{Format, Report};
use crate::platform;
use crate::text::{self, file_name};
use crate::tree::Sources;

pub(super) struct Locator<'a> {
    root: &'a Path,
    change: &'a dyn Sources,
    report: &'a Report,
    /// Where the report is, from the root.
    report_path: PathBuf,
    /// The folders that a relative name may start from, the likeliest first.
    bases: Vec<PathBuf>,
    /// The changed Go files, by import path.
    go_files: HashMap<String, &'a str>,
    /// Whether any path in the report is inside this checkout.
    written_here: bool,
    files_by_name: OnceCell<HashMap<String, Vec<String>>>,
}

impl<'a> Locator<'a> {
    pub fn new(
        root: &'a Path,
        change: &'a dyn Sources,
        report: &'a Report,
        report_file: &str,
        report_dir: &str,
    ) -> Self {
        let from_dir = Path::new(report_dir).join(report_file);
        let from_root = root.join(report_file).is_file() && !root.join(&from_dir).is_file();
        let report_path = tidy(if from_root { Path::new(report_file) } else { &from_dir });
        // A command such as `cd web && c8 …` leaves its report below the folder that it ran in.
        let (below, above): (Vec<&Path>, Vec<&Path>) =
            report_path.ancestors().skip(1).partition(|folder| folder.starts_with(tidy(Path::new(report_dir))));
        let bases = below.into_iter().chain([Path::new(report_dir)]).chain(above).map(|base| root.join(base)).collect();
        let go_files = change.changed().iter().filter(|path| path.ends_with(".go"));
        let go_files = go_files.filter_map(|path| Some((go_import_path(root, path)?, path.as_str()))).collect();
        let written_here = report.files.keys().chain(&report.sources).any(|name| Path::new(name).starts_with(root));
        Self { root, change, report, report_path, bases, go_files, written_here, files_by_name: OnceCell::new() }
    }

    /// More than one if the report does not say which it means.
    pub fn paths(&self, name: &str) -> Vec<String> {
        if let Some(path) = self.go_files.get(name) {
            return vec![path.to_string()];
        }
        if self.report.format == Format::Jacoco {
            return self
                .nearest(name, |path| self.change.after(path).is_some_and(|text| jvm_name(path, &text) == name));
        }
        let file = PathBuf::from(platform::os_string(name));
        let mut under_sources: Vec<String> =
            self.report.sources.iter().filter_map(|source| self.existing(&Path::new(source).join(&file))).collect();
        under_sources.sort();
        under_sources.dedup();
        if !under_sources.is_empty() {
            return under_sources;
        }
        match self.existing(&file) {
            Some(path) => vec![path],
            None if self.report.format == Format::Go => Vec::new(),
            None => self.nearest(name, |path| path.strip_suffix(name).is_some_and(|folder| folder.ends_with('/'))),
        }
    }

    fn existing(&self, file: &Path) -> Option<String> {
        let from_bases = |file: &Path| self.bases.iter().find_map(|base| self.inside(&base.join(file)));
        match from_bases(file) {
            // Written in a container or another checkout: the longest tail that is a file here.
            None if file.is_absolute() && !self.written_here => {
                (1..file.iter().count()).find_map(|skipped| from_bases(&file.iter().skip(skipped).collect::<PathBuf>()))
            }
            found => found,
        }
    }

    fn inside(&self, file: &Path) -> Option<String> {
        Some(platform::name_from_path(file.canonicalize().ok()?.strip_prefix(self.root).ok()?))
    }

    /// Of the files called as `name` is that fit, those closest to the report: its own module's.
    fn nearest(&self, name: &str, fits: impl Fn(&str) -> bool) -> Vec<String> {
        let files_by_name = self.files_by_name.get_or_init(|| {
            let mut by_name: HashMap<String, Vec<String>> = HashMap::new();
            for path in self.change.files() {
                by_name.entry(file_name(&path).to_owned()).or_default().push(path);
            }
            by_name
        });
        let closeness =
            |path: &String| Path::new(path).iter().zip(&self.report_path).take_while(|(a, b)| a == b).count();
        let namesakes = files_by_name.get(file_name(name)).into_iter().flatten();
        let mut paths: Vec<String> = namesakes.filter(|path| fits(path)).cloned().collect();
        let closest = paths.iter().map(closeness).max();
        paths.retain(|path| Some(closeness(path)) == closest);
        paths
    }
}

pub(super) fn tidy(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

/// The module's path from the nearest `go.mod`, then the file's path inside the module.
fn go_import_path(root: &Path, path: &str) -> Option<String> {
    Path::new(path).ancestors().skip(1).find_map(|folder| {
        let manifest = text::read(&root.join(folder).join("go.mod")).ok()?;
        let module = declared(&manifest, "module")?.trim_matches('"');
        Some(format!("{module}/{}", Path::new(path).strip_prefix(folder).ok()?.display()))
    })
}

/// JaCoCo names a file by its package, which in Kotlin and Scala need not be its folder.
fn jvm_name(path: &str, text: &str) -> String {
    match declared(text, "package") {
        Some(package) => format!("{}/{}", package.replace('.', "/").replace('`', ""), file_name(path)),
        None => file_name(path).to_owned(),
    }
}

/// The word after `keyword`, on the first line that starts with it.
fn declared<'t>(text: &'t str, keyword: &str) -> Option<&'t str> {
    text.lines().find_map(|line| {
        let mut words = line.split(|c: char| c.is_whitespace() || c == ';').filter(|word| !word.is_empty());
        (words.next()? == keyword).then(|| words.next())?
    })
}
