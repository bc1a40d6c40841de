//! A host that reloads its settings asks us first. It does not say what they were, so we keep a copy.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Gate;
use crate::host::{Answer, Event, Ruling};
use crate::setup::trust;
use crate::store::record::{self, Noted};
use crate::store::session::SessionDir;
use crate::verdict::words::PREFIX;
use crate::{files, guard, text};

/// In the session's folder.
pub(super) const COPIES: &str = "settings";

impl Gate {
    pub(super) fn keep_settings(&self, event: &Event) {
        let project = event.host.wiring().project_files().map(|name| self.repo().root.join(name));
        project.chain(trust::user_file(event.host)).for_each(|file| self.keep_settings_file(event, &file));
    }

    pub(super) fn on_settings_changed(&self, event: &Event, file: &Path) -> Answer {
        let read = |file: &Path| text::read(file).unwrap_or_else(|_| "{}".into());
        if self.controls.paused || !guard::weakens_hooks(&read(&self.settings_copy(event, file)), &read(file)) {
            self.keep_settings_file(event, file);
            return Answer::default();
        }
        let reason = format!(
            "{PREFIX} the change to {} would turn the gate off, so this session ignores it. To lift the gate, run `donegate pause`.",
            file.display()
        );
        let _ = record::note(self.repo(), Some(&event.session), None, Noted::Denied, &reason);
        Answer { ruling: Ruling::Block(reason.clone()), to_person: Some(reason), to_agent: None }
    }

    fn settings_copy(&self, event: &Event, file: &Path) -> PathBuf {
        let folder = file.parent().and_then(|folder| folder.canonicalize().ok());
        let name = text::fingerprint(format!("{folder:?} {:?}", file.file_name()), 12);
        SessionDir::of(self.repo(), &event.session).file(COPIES).join(name)
    }

    fn keep_settings_file(&self, event: &Event, file: &Path) {
        let Some(Value::Object(mut settings)) = text::read(file).ok().and_then(|text| serde_json::from_str(&text).ok())
        else {
            return;
        };
        // The rest of a settings file may hold secrets.
        settings.retain(|key, _| matches!(key.as_str(), "hooks" | "disableAllHooks" | "enabledPlugins" | "env"));
        if let Some(Value::Object(variables)) = settings.get_mut("env") {
            variables.retain(|name, _| guard::bears_on_hooks(name));
        }
        let _ = files::write_json(&self.settings_copy(event, file), &settings);
    }
}
