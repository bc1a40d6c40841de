//! The manual holds together: configs parse, command lines are accepted, links lead somewhere.

use std::path::Path;

use clap::Parser as _;
use donegate::cli::Cli;
use donegate::config::Config;

use crate::manual::{self, Page, ROOT};

fn bad_configs(page: &Page) -> Vec<String> {
    page.configs().filter_map(|text| Config::parse(text).err().map(|error| format!("{text}{error}"))).collect()
}

fn bad_commands(page: &Page) -> Vec<String> {
    let refusal = |words: Vec<String>| {
        let error = Cli::try_parse_from(&words).err().filter(clap::Error::use_stderr)?;
        Some(format!("{}\n{error}", words.join(" ")))
    };
    page.scripts().flat_map(|script| manual::our_commands(&script)).filter_map(refusal).collect()
}

fn bad_links(page: &Page, folder: &Path) -> Vec<String> {
    let leads_somewhere = |link: &str| match link.split_once('#') {
        Some(("", anchor)) => page.anchors.iter().any(|known| known == anchor),
        Some((file, anchor)) if file.ends_with(".md") && folder.join(file).exists() => {
            Page::read(&folder.join(file)).anchors.iter().any(|known| known == anchor)
        }
        Some((file, _)) => folder.join(file).exists(),
        None => folder.join(link).exists(),
    };
    page.links.iter().filter(|link| !link.contains(':') && !leads_somewhere(link)).cloned().collect()
}

#[track_caller]
fn no_page_has(faults: impl Fn(&Page, &Path) -> Vec<String>) {
    let mut report = String::new();
    for (path, page) in manual::pages() {
        for fault in faults(&page, path.parent().unwrap()) {
            report += &format!("\n{}: {fault}\n", path.strip_prefix(ROOT).unwrap().display());
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn every_config_parses() {
    no_page_has(|page, _| bad_configs(page));
    Config::parse(include_str!("../../donegate.toml")).unwrap();
}

#[test]
fn every_command_line_is_accepted() {
    no_page_has(|page, _| bad_commands(page));
}

#[test]
fn every_link_resolves() {
    no_page_has(bad_links);
}

#[test]
fn faults_in_a_page_are_found() {
    let page = Page::parse(
        "# A `title`\n[1](#a-title) [2](#other) [3](docs/cli.md#check) [4](docs/cli.md#chek) [5](gone.md)\n\
         ```toml\n[check.test]\nrnu = 'x'\n```\n```toml cargo\n[package]\n```\n\
         ```sh\nmake 2>&1 | CI=1 donegate distil > out\ndonegate check \\\n  --base main # --wrong\ndonegate --help\n```\n\
         ```console\n$ donegate check --bsae main\ndonegate says no\n```\n",
    );
    assert_eq!(bad_links(&page, Path::new(ROOT)), ["#other", "docs/cli.md#chek", "gone.md"]);
    assert_eq!(bad_configs(&page).len(), 1);
    let refused: Vec<_> = bad_commands(&page).iter().map(|fault| fault.lines().next().unwrap().to_owned()).collect();
    assert_eq!(refused, ["donegate distil", "donegate check --bsae main"]);
}
