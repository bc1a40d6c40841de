//! The watcher against a scan, and both against git itself, over random histories.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::watcher::Watcher;
use crate::tree::{Repo, Tree};

const FOLDERS: [&str; 7] = [".", "a", "a/b", "a/b/c", "logs", "build", "d e"];
const FILES: [&str; 6] = ["x.py", "y.log", "z", "é.txt", ":odd", "b"];
const RULES: [&str; 6] = ["*.log", "build/", "logs/*", "!y.log", "/a/b", "z"];

fn sh(root: &Path, script: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-c", script]).current_dir(root).env("GIT_CONFIG_GLOBAL", "/dev/null");
    String::from_utf8_lossy(&command.output().unwrap().stdout).trim().to_owned()
}

fn project() -> (tempfile::TempDir, Tree) {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap().join("project");
    fs::create_dir(&root).unwrap();
    let identity = "git config user.name Dev && git config user.email dev@example.com";
    sh(
        &root,
        &format!(
            "git init -q && {identity} && mkdir -p a/b && echo 1 >x.py && echo 2 >a/b/z && git add -A && git commit -qm start"
        ),
    );
    (scratch, Tree::new(Repo::at(&root).unwrap()))
}

fn random_step(rng: &mut fastrand::Rng) -> String {
    let [folder, other_folder] = [(); 2].map(|()| rng.choice(FOLDERS).unwrap());
    let [file, other] = [folder, other_folder].map(|folder| format!("'./{folder}/{}'", rng.choice(FILES).unwrap()));
    let (digit, rule) = (rng.u8(0..10), rng.choice(RULES).unwrap());
    match rng.u8(0..24) {
        0..6 => format!("mkdir -p '{folder}'; echo {digit} >{file}"),
        6 => format!("cp -p {file} ../was && echo {digit} >{file} && touch -r ../was {file}"),
        7 => format!("rm -f {file}"),
        8 => format!("mv -T {file} {other}"),
        9 => format!("[ '{folder}' = . ] || rm -rf '{folder}'"),
        10 => format!("mv -T '{folder}' '{other_folder}'"),
        11 => format!(
            "rm -rf ../away; mv -T '{folder}' ../away; echo {digit} >../away/x.py; mv -T ../away '{other_folder}'"
        ),
        12 => format!("mkdir -p '{folder}'"),
        13 => format!("chmod +x {file}"),
        14 => format!("ln -s '{other_folder}' {file}"),
        15 => format!("echo '{rule}' >>'{folder}/.gitignore'"),
        16 => format!("rm -f '{folder}/.gitignore' .git/info/exclude"),
        17 => format!("echo '{rule}' >>.git/info/exclude"),
        18 => format!("git add -f {file}"),
        19 => format!("git rm -q --cached {file}"),
        20 => "git add -A; git commit -qm step".into(),
        21 => "git stash -q -u || git stash pop -q".into(),
        22 => format!("git checkout -q -B b{digit} HEAD~1"),
        _ => "git reset -q --hard".into(),
    }
}

/// The commit that would hold the whole work tree, made on a copy of the index.
fn as_git_sees_it(tree: &Tree) -> String {
    let rebuild = "git ls-files -z >../known; git ls-tree -r -z --name-only HEAD >>../known; export GIT_INDEX_FILE=\"$PWD/../index\"; \
        rm -f ../index; git add -A; xargs -0 -n1 sh -c '[ -L \"$0\" -o -f \"$0\" ] && git add -f \"./$0\"; true' <../known";
    let commit = sh(&tree.repo.root, &format!("{rebuild}; git commit-tree -m all $(git write-tree)"));
    tree.key(&tree.named(&commit).unwrap()).unwrap()
}

#[test]
fn the_watcher_and_a_scan_agree_with_git() {
    let seeds: u64 = std::env::var("DONEGATE_TEST_SEEDS").map_or(6, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let (_scratch, tree) = project();
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut watcher = Watcher::start(&tree).unwrap();
        let mut history = Vec::new();
        for _ in 0..30 {
            for _ in 0..rng.u8(1..4) {
                history.push(random_step(&mut rng));
                sh(&tree.repo.root, &history[history.len() - 1]);
            }
            let (watched, scanned) = (watcher.look(u64::MAX).unwrap().snapshot, tree.snapshot().unwrap());
            let story = format!("seed {seed}:\n{}", history.join("\n"));
            assert_eq!(tree.differences(&watched, &scanned).unwrap(), [""; 0], "{story}");
            assert_eq!(tree.key(&scanned).unwrap(), as_git_sees_it(&tree), "{story}");
            history.push("# look".into());
            if rng.u8(0..15) == 0 {
                watcher = Watcher::start(&tree).unwrap();
            }
        }
    }
}

#[test]
fn an_overflowed_queue_loses_nothing() {
    let (_scratch, tree) = project();
    let mut watcher = Watcher::start(&tree).unwrap();
    let capacity: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    for round in 0..capacity {
        fs::File::options().append(true).create(true).open(tree.repo.root.join(["one", "two"][round % 2])).unwrap();
    }
    sh(&tree.repo.root, "echo 3 >x.py; mkdir late; echo 4 >late/file");
    let seen = watcher.look(u64::MAX).unwrap().snapshot;
    assert!(seen.is_uncommitted("x.py") && seen.is_uncommitted("late/file"));
}

#[test]
fn at_the_watch_limit_it_gives_no_answer() {
    let (_scratch, tree) = project();
    let mut watcher = Watcher::start(&tree).unwrap();
    watcher.watches.limit = 4;
    sh(&tree.repo.root, "mkdir -p p/q/r && echo 1 >p/q/r/file");
    assert!(watcher.look(u64::MAX).is_err() && watcher.is_out_of_watches());
    assert!(tree.snapshot().unwrap().is_uncommitted("p/q/r/file"));
}

#[test]
fn ignored_folders_are_never_watched() {
    let (_scratch, tree) = project();
    sh(&tree.repo.root, "printf 'node_modules/\\nout/\\n' >.gitignore; mkdir -p node_modules/dep later/deep");
    let mut watcher = Watcher::start(&tree).unwrap();
    for script in ["mkdir -p a/out/deep", "echo later >>.gitignore"] {
        sh(&tree.repo.root, script);
        watcher.look(u64::MAX).unwrap();
    }
    assert_eq!(watcher.watches.folders().collect::<Vec<_>>(), ["", "a/", "a/b/"]);
}

#[test]
fn a_write_through_a_hard_link_outside_the_tree_is_seen() {
    let (_scratch, tree) = project();
    sh(&tree.repo.root, "ln x.py ../alias");
    let mut watcher = Watcher::start(&tree).unwrap();
    sh(&tree.repo.root, "echo 9 >../alias");
    assert!(watcher.look(u64::MAX).unwrap().snapshot.is_uncommitted("x.py"));
}
