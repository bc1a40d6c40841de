//! `donegate.toml` as people really write and save it.

use crate::project::Project;

#[test]
fn a_mistake_names_its_line_and_the_next_step() {
    let project = Project::with(&[("a.txt", "")]);
    project.run("check").exits(2, "run `donegate init`");
    for (config, line, words) in [
        ("[check.t]\nrun = 'x'\ntimout = '1s'", 3, "change it to `timeout`"),
        ("[checks.t]\nrun = 'x'", 1, "change it to `check`"),
        ("[check.t]\ncommand = 'x'", 2, "change it to `run`"),
        ("[check.t]\nRun = 'x'", 2, "change it to `run`"),
        ("[gate]\nmode = 'strcit'", 2, "change it to `strict`"),
        ("[check.t]\nrun = 'x'\non = ['stop', 'tsak']", 3, "change it to `task`"),
        ("[check.t]\nrun = 'x'\npaths = '*.py'", 3, "paths = ['*.py']"),
        ("[check.t]\nrun = 'x'\npaths = ['src/{a']", 3, "not valid"),
        ("[check.t]\nrun = 'x'\npaths = ['src\\gen']", 3, "separate folders with `/`"),
        ("[check.t]\nrun = 'x'\ntimeout = 30", 3, "timeout = \"30s\""),
        ("[check.t]\nrun = “x”", 2, "straight quotes"),
        ("[check.t]\nrun = ''", 2, "nothing to run"),
        ("[check.t]\nrun = '! a | b'", 2, "!"),
        ("[check.build]\nrun = 'x'\n[check.t]\nrun = 'x'\nneeds = ['biuld']", 5, "change it to `build`"),
        ("[check.a]\nrun = 'x'\nneeds = ['b']\n[check.b]\nrun = 'x'\nneeds = ['a']", 6, "a → b → a"),
        ("[check.t]\nrun = 'x'\ntasks = '('", 3, "not a regular expression"),
        ("[check.t]\nrun = 'x'\ndir = '../other'", 3, "out of the repository"),
        ("[check.t]\nrun = 'x'\n[check.t]\nrun = 'y'", 3, "duplicate"),
        ("[check.c]\nneeds = ['c']\ncoverage = { report = 'x', total = 180 }", 3, "0 to 100"),
        ("[[tier]]\nuse = 'light'\ntasks = 'a'\n[[tier]]\nuse = 'full'", 4, "matches nothing"),
    ] {
        project.write("donegate.toml", config);
        project.run("check").exits(2, words).exits(2, &format!("donegate.toml:{line}:"));
    }
}

#[test]
fn crlf_and_a_byte_order_mark_change_nothing() {
    let config = "\n[check.t]\nrun = '''\ntest -e a.txt\ntrue\n'''\npaths = ['*.txt']\n".replace('\n', "\r\n");
    let project = Project::with(&[("a.txt", "")]);
    let utf16: Vec<u8> = format!("\u{feff}{config}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [config.clone().into_bytes(), format!("\u{feff}{config}").into_bytes(), utf16] {
        std::fs::write(project.root.join("donegate.toml"), bytes).unwrap();
        project.run("check --no-cache").exits(0, "");
    }
}

#[test]
fn a_config_past_the_limits_is_refused() {
    let project = Project::with(&[("donegate.toml", &"# padding\n".repeat(120_000))]);
    project.run("check").exits(2, "limit of 1 MiB");
    project.write("donegate.toml", &format!("a = {}", "[".repeat(100_000)));
    project.run("check").exits(2, "donegate.toml:1");
}

#[test]
fn no_damage_to_a_config_crashes_its_reader() {
    let whole = "[gate]\nmode = 'tiered'\n[check.'é']\nrun = \"a {files}\"\npaths = ['**/*.{a,b}', '!x']\ntimeout = '5m'\n[[tier]]\ntasks = '(?i)a'\nuse = 'full'\n[protect]\nno_run = ['a -b']\n";
    assert!(donegate::config::Config::parse(whole).is_ok());
    for seed in 0..3000 {
        let (mut rng, mut chars) = (fastrand::Rng::with_seed(seed), whole.chars().collect::<Vec<_>>());
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..chars.len());
            chars[at] = rng.choice("[]{}'\"=\n\\.,!é#\0 ".chars().collect::<Vec<_>>()).unwrap();
        }
        let damaged: String = chars.into_iter().collect();
        if let Err(error) = donegate::config::Config::parse(&damaged) {
            assert!(error.place.is_some() && error.hint.is_some(), "{damaged}");
            donegate::config::Config::salvage(&damaged);
        }
    }
}

#[test]
fn a_config_that_is_misplaced_or_misnamed_is_pointed_out() {
    for path in ["api/donegate.toml", ".donegate.toml", "DoneGate.toml", "donegate.toml.txt"] {
        Project::with(&[(path, "[check.t]\nrun = 'true'")]).run("check").exits(2, &format!("{path} is not read"));
    }
}
