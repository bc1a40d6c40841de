//! Agents at work in a [`Project`]: their tool calls with the hooks around them, and counted checks.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::project::{Project, Ran};

/// Fails, in the form of a compiler's error, for each line with BROKEN in a `.txt` file.
pub const LINT: &str = "echo >> ../runs; ! grep -rHn --include=*.txt BROKEN . > ../found || { sed 's|^./||; s|:BROKEN|:1: error: BROKEN|' ../found; exit 1; }";

pub struct Actor<'a> {
    project: &'a Project,
    identity: Value,
}

impl Project {
    /// A committed project with one check, `lint`, whose table ends with `more`.
    pub fn linted(more: &str) -> Self {
        Self::with(&[
            ("donegate.toml", &format!("[check.lint]\nrun = '''{LINT}'''\n{more}\n")),
            ("a.txt", "fine\n"),
            ("b.txt", "fine\n"),
        ])
    }

    /// Starts a session, lets its baseline finish, and hands the agent a prompt.
    pub fn begin(self) -> Self {
        self.start_session();
        self.settle();
        self.prompt("Do the task.");
        self
    }

    /// Waits until no check runs in the background, and forgets the runs so far.
    pub fn settle(&self) {
        if let Ok(lock) = std::fs::File::open(self.root.join(".git/donegate/main/background.lock")) {
            lock.lock_shared().unwrap();
        }
        self.runs();
    }

    /// How many times a check has added a line to `../runs` since the last call.
    pub fn runs(&self) -> usize {
        let count = self.read("../runs").lines().count();
        let _ = std::fs::remove_file(self.outside("runs"));
        count
    }

    /// The same lines, sorted, each followed by a space.
    pub fn ran(&self) -> String {
        self.sh("touch ../runs; sort ../runs | tr '\\n' ' '; rm ../runs")
    }

    pub fn lead(&self) -> Actor<'_> {
        Actor { project: self, identity: json!({}) }
    }

    pub fn subagent(&self, kind: &str) -> Actor<'_> {
        Actor {
            project: self,
            identity: json!({"agent_id": format!("a{}", donegate::text::fingerprint(kind, 16)), "agent_type": kind}),
        }
    }

    pub fn teammate(&self, name: &str) -> Actor<'_> {
        Actor { project: self, identity: json!({"agent_id": format!("a{name}-3b06353b3efca0fa"), "agent_type": name}) }
    }
}

impl Actor<'_> {
    pub fn in_session(mut self, id: &str) -> Self {
        self.identity["session_id"] = id.into();
        self
    }

    pub fn hook(&self, event: &str, mut fields: Value) -> Ran {
        fields.as_object_mut().unwrap().extend(self.identity.as_object().unwrap().clone());
        self.project.hook(event, fields)
    }

    fn call<T>(&self, tool: &str, input: Value, act: impl FnOnce() -> T) -> T {
        let fields =
            json!({"tool_name": tool, "tool_input": input, "tool_use_id": format!("toolu_{}", fastrand::u64(..))});
        let before = self.hook("PreToolUse", fields.clone());
        assert!(before.block().is_none(), "the call was refused: {before}");
        let value = act();
        self.hook("PostToolUse", fields);
        value
    }

    pub fn write(&self, path: &str, text: &str) {
        self.call("Write", json!({"file_path": self.project.root.join(path), "content": text}), || {
            self.project.write(path, text)
        });
    }

    pub fn bash(&self, command: &str) -> Ran {
        self.call("Bash", json!({"command": command}), || {
            crate::project::finish(self.project.command("bash").args(["-c", command]), "")
        })
    }

    pub fn stop_subagent(&self, message: &str) -> Ran {
        self.hook("SubagentStop", json!({"last_assistant_message": message}))
    }

    /// As TaskUpdate fires it, which is without a permission mode.
    pub fn complete(&self, id: &str, subject: &str) -> Ran {
        self.hook(
            "TaskCompleted",
            self.as_teammate(json!({"task_id": id, "task_subject": subject, "permission_mode": null})),
        )
    }

    /// The events of a teammate's turn end, with the task that it has in progress.
    pub fn end_turn(&self, task: Option<&str>, message: &str) -> Vec<Ran> {
        let first = self.stop_subagent(message);
        let task =
            task.map(|id| self.hook("TaskCompleted", self.as_teammate(json!({"task_id": id, "task_subject": "Work"}))));
        [first].into_iter().chain(task).chain([self.hook("TeammateIdle", self.as_teammate(json!({})))]).collect()
    }

    pub fn idle(&self, message: &str) -> Ran {
        let mut answers = self.end_turn(None, message);
        answers[0].is_silent();
        answers.remove(1)
    }

    fn as_teammate(&self, mut fields: Value) -> Value {
        if let Some(name) = self.identity.get("agent_type") {
            fields["teammate_name"] = name.clone();
        }
        fields
    }
}

/// Waits for something that must happen. The limit only keeps a failing test from hanging.
#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let limit = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < limit, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Whether the process whose id is in `file` still runs.
pub fn is_alive(project: &Project, file: &str) -> bool {
    let id = project.read(file);
    assert!(!id.trim().is_empty(), "{file} holds no process id");
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", id.trim()]).output().unwrap().stdout;
    !state.is_empty() && !state.starts_with(b"Z")
}
