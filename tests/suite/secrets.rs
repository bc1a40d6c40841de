//! Where secrets are gathered from, and the output that they are kept out of.

use crate::project::Project;

const KEY: &str = "5d41402abc4b2a76b9719d911017c592";

fn with_key(run: &str) -> Project {
    let config =
        format!("[check.test]\nrun = '{run}'\n[protect]\nno_read = ['.env', '~/.cloud/**', '!~/.cloud/public']");
    let project = Project::with(&[("donegate.toml", &config), (".gitignore", ".env\n")]);
    project.write(".env", &format!("API_KEY={KEY}\n"));
    project
}

#[test]
fn no_read_files_in_the_home_folder_are_masked() {
    let project = with_key("cat ~/.cloud/public ~/.cloud/deep/credentials; exit 1");
    project.write("../home/.cloud/deep/credentials", "[default]\npassword = swordfish\n");
    project.write("../home/.cloud/public", "token = for-all-to-see\n");
    project.run("check").exits(1, "password = [masked]").exits(1, "for-all-to-see");
}

#[test]
fn a_linked_work_tree_masks_the_secrets_of_the_main_one() {
    let project = with_key("cat ../project/.env; exit 1");
    let shown = project.sh("git worktree add -q ../linked; cd ../linked; donegate check || true");
    assert!(shown.contains("API_KEY=[masked]"), "{shown}");
}

#[test]
fn a_key_that_pytest_abridges_is_masked() {
    let project = with_key("pytest -q");
    project.write("test_key.py", "def test_key():\n    key = open('.env').read()[8:-1]\n    assert key == 'x'\n");
    project.run("check").exits(1, "'[masked]...[masked]' == 'x'");
}

#[test]
fn distill_masks_the_secrets_of_the_project_that_it_runs_in() {
    with_key("true").run_with_input("distill", &format!("error: {KEY} was refused\n")).exits(0, "[masked] was refused");
}

#[test]
fn a_password_that_is_the_name_of_a_folder_does_not_garble_paths() {
    let project = with_key("ls src/*/*; cat .env; exit 1");
    project.write("src/teashop/cart.py", "");
    project.commit();
    project.write(".env", "DB_PASSWORD=teashop\nMAIL_PASSWORD=swordfish\n");
    project.run("check").exits(1, "src/teashop/cart.py").exits(1, "MAIL_PASSWORD=[masked]");
}
