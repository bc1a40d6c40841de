//! Ends our children if we are killed outright. They lead process groups of their own, so no signal to
//! ours reaches them. A helper process hears of each through a pipe, which closes however we die.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::OnceLock;
use std::thread;

use super::process::end_tree;
use crate::platform;

/// The arguments that make this program call [`reap`]. A test's binary has none, and gets no helper.
static ARGUMENTS: OnceLock<&[&str]> = OnceLock::new();

pub fn reap_through(arguments: &'static [&'static str]) {
    ARGUMENTS.get_or_init(|| arguments);
}

/// While it lives, the helper answers for one child's tree.
pub(super) struct Ward(u32);

impl Ward {
    pub fn new(leader: u32, mark: &str) -> Self {
        tell(&format!("{leader} {mark}\n"));
        Self(leader)
    }
}

impl Drop for Ward {
    fn drop(&mut self) {
        tell(&format!("{}\n", self.0));
    }
}

/// One short write to a pipe is never mixed with another thread's.
fn tell(line: &str) {
    static PIPE: OnceLock<Option<ChildStdin>> = OnceLock::new();
    if let Some(mut pipe) = PIPE.get_or_init(start).as_ref() {
        let _ = pipe.write_all(line.as_bytes());
    }
}

fn start() -> Option<ChildStdin> {
    let mut command = Command::new(std::env::current_exe().ok()?);
    command.args(*ARGUMENTS.get()?).current_dir("/").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    platform::lead_group(&mut command);
    command.spawn().ok()?.stdin.take()
}

/// The helper's whole life.
pub fn reap() {
    let mut wards: HashMap<String, String> = HashMap::new();
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        match line.split_once(' ') {
            Some((leader, mark)) => wards.insert(leader.into(), mark.into()),
            None => wards.remove(&line),
        };
    }
    thread::scope(|scope| {
        for (leader, mark) in &wards {
            // To a signal, the ids below 2 stand for many processes.
            let Some(leader) = leader.parse::<i32>().ok().filter(|id| *id > 1).map(|id| id as u32) else { continue };
            scope.spawn(move || {
                end_tree(leader, mark, |pause| {
                    thread::sleep(pause);
                    platform::is_running(leader)
                })
            });
        }
    });
}
