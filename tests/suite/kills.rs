//! The hook killed at random moments: no work lost, no false green, and the next run is right.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Instant;

use serde_json::json;

use crate::agents::{eventually, is_alive};
use crate::project::{BINARY, Project};

#[test]
fn a_kill_at_any_moment_does_no_harm() {
    let rounds: u64 = std::env::var("DONEGATE_TEST_ROUNDS").map_or(40, |count| count.parse().unwrap());
    let project = Project::linted("").begin();
    let mut rng = fastrand::Rng::with_seed(7);
    let began = Instant::now();
    project.lead().write("a.txt", "timing\n");
    project.stop();
    let span = began.elapsed() / 2;
    for round in 0..rounds {
        let is_broken = rng.bool();
        let text = format!("{} {round}\n", if is_broken { "BROKEN" } else { "fine" });
        project.prompt("Next.");
        project.lead().write("a.txt", &text);
        let (event, fields) = rng
            .choice([("Stop", json!({})), ("Stop", json!({})), ("UserPromptSubmit", json!({"prompt": "More."}))])
            .unwrap();
        let mut hook = project
            .command(BINARY)
            .arg("hook")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        hook.stdin.take().unwrap().write_all(project.payload(event, fields).as_bytes()).unwrap();
        std::thread::sleep(span.mul_f64(rng.f64()));
        hook.kill().unwrap();
        hook.wait().unwrap();

        assert_eq!(project.read("a.txt"), text, "round {round}");
        assert!(!is_broken || project.run("status").code != 0, "round {round}: a false green");
        assert_eq!(project.stop().block().is_some(), is_broken, "round {round}");
        project.lead().write("a.txt", &format!("mended {round}\n"));
        project.stop().tells_person("lint, ");
    }
    project.sh("git fsck --no-dangling; test \"$(git status --porcelain)\" = ' M a.txt'");
}

#[test]
fn a_hook_that_is_killed_outright_takes_its_checks_with_it() {
    // More than a pipe holds, so the hook is past starting the check when the ids appear.
    let run = "seq 100000; trap '' TERM; setsid sleep 600 & echo $! > ../stray; sleep 600 & echo $! > ../child; wait";
    let project = Project::with(&[("donegate.toml", &format!("[check.t]\nrun = \"{run}\""))]);
    project.write("a.txt", "new\n");
    let mut hook = project
        .command(BINARY)
        .arg("hook")
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    hook.stdin.take().unwrap().write_all(project.payload("Stop", json!({})).as_bytes()).unwrap();
    eventually("the check's start", || project.read("../child").ends_with('\n'));
    project.sh(&format!("kill -9 -{}", hook.id()));
    hook.wait().unwrap();
    eventually("its end", || !is_alive(&project, "../child") && !is_alive(&project, "../stray"));
}
