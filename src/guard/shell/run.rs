//! One simple command: what its program's role makes of its arguments, and the commands and code that it starts.

use std::path::Path;

use super::words::FIELD_BREAK;
use super::{Shell, Stream, UNKNOWN};
use crate::guard::effects::{Call, Script, Verb};
use crate::guard::programs::inline_code::{self, Use};
use crate::guard::programs::{Invocation, Role};
use crate::text;

impl Shell<'_> {
    /// Gives what the command prints.
    pub(super) fn run(&mut self, words: &[String], input: Stream) -> Stream {
        let is_affordable = self.afford(words.iter().map(|word| word.len() + 4).sum());
        let Some(mut call) = is_affordable.then(|| Invocation::parse(words)).flatten() else { return Stream::Unknown };
        if words[0].contains(['/', UNKNOWN]) {
            self.note_script(&words[0]);
        }
        let printed = self.nested(|shell| match &call.folders[..] {
            [] => shell.follow(&call, &input),
            folders => shell.apart(|shell| {
                folders.iter().for_each(|folder| shell.enter(folder));
                shell.follow(&call, &input)
            }),
        });
        // An agent client takes its prompt either way.
        if let Some(prompt) = self.text_of(&input).filter(|text| text.starts_with("/donegate:")) {
            call.arguments.push(prompt.to_string());
        }
        if !call.name.contains(UNKNOWN) {
            self.effects.calls.push(Call { invocation: call, command: self.command });
        }
        printed
    }

    fn follow(&mut self, call: &Invocation, input: &Stream) -> Stream {
        self.touch_all(&call.inputs, &Verb::Read);
        self.touch_all(&call.outputs, &Verb::WRITE);
        let operands = &call.operands[..];
        if call.has(call.program.harmless) {
            // `command -v` prints the program that it is asked for.
            return if call.name == "command" { Stream::line(operands.join("\n")) } else { Stream::Unknown };
        }
        match call.program.role {
            Role::Inert if matches!(call.name.as_str(), "test" | "[") => self.probe(operands),
            Role::Inert => {}
            Role::Opaque => self.opaque(call),
            Role::Unknown => self.unknown(call, operands),
            Role::Formats => {
                self.unknown(call, operands);
                self.touch_all(operands, &Verb::WRITE);
            }
            Role::Shows => return self.show(call, input),
            Role::Measures => self.measure(operands),
            Role::Filters(script_flags) => self.filter(call, script_flags),
            Role::Converts => {
                operands.iter().zip([Verb::Read, Verb::WRITE]).for_each(|(file, verb)| self.touch(file, verb));
            }
            Role::Searches(kind) => return self.search(call, kind),
            Role::Writes => self.write(call, input),
            Role::Deletes => operands.iter().for_each(|path| self.delete(path)),
            Role::Copies | Role::Moves | Role::Links => self.transfer(call),
            Role::Patches => self.patch(call, input),
            Role::Wraps(_) if call.name == "xargs" => return self.xargs(call, input),
            Role::Wraps(_) if let Some(line) = call.values("-S").next() => {
                return self.script_with_input(line, input.clone());
            }
            Role::Wraps(own) => return self.wrap(operands.get(own..).unwrap_or_default(), input),
            Role::RunsScripts => self.package_script(call),
            Role::Evaluates => return self.script_with_input(&operands.join(" "), input.clone()),
            Role::Shell => return self.apart(|shell| shell.inner_shell(call, input)),
            Role::Interprets(code_flags) => self.interpret(call, code_flags, input),
            Role::Special if call.name == "git" => return self.git(call),
            Role::Special => return self.special(call, input),
        }
        Stream::Unknown
    }

    fn opaque(&mut self, call: &Invocation) {
        self.may_do_anything();
        // The gate runs a goal's command at each stop, in the root.
        if call.name == "donegate" && call.operands.first().is_some_and(|command| command == "goal") {
            for script in call.values("--run") {
                self.apart(|shell| {
                    shell.cwd = Some(shell.root.into());
                    shell.script(script);
                });
            }
        }
        if call.name == "curl" {
            let uploads = call.values("-d -F --data --data-binary --form").filter_map(|value| value.split_once('@'));
            uploads.for_each(|(_, file)| self.touch(file, Verb::Offer));
        }
    }

    fn unknown(&mut self, call: &Invocation, operands: &[String]) {
        self.may_do_anything();
        if call.has(call.program.in_place) {
            return self.touch_all(operands, &Verb::WRITE);
        }
        // The file after such a flag is loaded or left out, not shown.
        let is_quiet =
            |flag: &str| flag.starts_with('-') && ["env", "exclude", "ignore"].iter().any(|word| flag.contains(word));
        let quiet = call.arguments.windows(2).filter(|pair| is_quiet(&pair[0]) && !pair[0].contains('='));
        let quiet: std::collections::HashSet<&String> = quiet.map(|pair| &pair[1]).collect();
        operands.iter().filter(|operand| !quiet.contains(operand)).for_each(|operand| self.touch(operand, Verb::Offer));
    }

    fn wrap(&mut self, command: &[String], input: &Stream) -> Stream {
        let settings = command.iter().map_while(|word| word.split_once('=').filter(|(name, _)| !name.contains('/')));
        let count = settings.map(|(name, value)| self.variables.insert(name.into(), value.into())).count();
        let command = &command[count..];
        self.run(command.strip_prefix(&["--".to_owned()]).unwrap_or(command), input.clone())
    }

    fn xargs(&mut self, call: &Invocation, input: &Stream) -> Stream {
        let text = self.text_of(input).unwrap_or_else(|| UNKNOWN.to_string().into());
        let items = text.split_whitespace().map(String::from);
        let Some(mark) = call.values("-I -i").next().map(|mark| if mark.is_empty() { "{}" } else { mark }) else {
            let command = if call.operands.is_empty() { &["echo".to_owned()] } else { &call.operands[..] };
            return self.run(&command.iter().cloned().chain(items).collect::<Vec<_>>(), Stream::Unknown);
        };
        items.for_each(|item| self.run_with(&call.operands, mark, &item));
        Stream::Unknown
    }

    /// Runs `command` with `item` wherever `mark` stands.
    pub(super) fn run_with(&mut self, command: &[String], mark: &str, item: &str) {
        let bytes = command.iter().map(|word| word.len() + word.matches(mark).count() * item.len());
        if !self.effects.too_complex && self.afford(bytes.sum()) {
            self.run(&command.iter().map(|word| word.replace(mark, item)).collect::<Vec<_>>(), Stream::Unknown);
        }
    }

    /// `yarn eslint` starts eslint, but `yarn install` does not start the system's `install`.
    fn package_script(&mut self, call: &Invocation) {
        self.may_do_anything();
        let start = call.arguments.iter().position(|word| Some(word) == call.subcommand.as_ref());
        let command = &call.arguments[start.unwrap_or(call.arguments.len())..];
        let is_tool = |inner: Invocation| matches!(inner.program.role, Role::Unknown | Role::Opaque | Role::Formats);
        if Invocation::parse(command).is_some_and(is_tool) {
            self.run(command, Stream::Unknown);
        }
    }

    fn inner_shell(&mut self, call: &Invocation, input: &Stream) -> Stream {
        match call.operands.split_first() {
            Some((script, arguments)) if call.has("-c") => {
                for (number, argument) in arguments.iter().enumerate().take(10) {
                    self.variables.insert(number.to_string(), argument.clone());
                }
                let all = arguments.get(1..).unwrap_or_default().join(&FIELD_BREAK.to_string());
                self.variables.insert("@".into(), all);
                self.script_with_input(script, input.clone())
            }
            Some((file, _)) if file != "-" && !call.has("-s") => {
                self.unknown(call, &call.operands);
                self.record_script(&call.operands);
                self.note_script(file);
                self.follow_text(&self.contents(file))
            }
            _ => {
                if self.text_of(input).is_none() {
                    self.note_script("");
                }
                self.follow_text(input)
            }
        }
    }

    /// `bash deploy.sh` runs `deploy.sh` as much as `./deploy.sh` does.
    fn record_script(&mut self, command: &[String]) {
        let calls = Invocation::parse(command).filter(|call| !call.name.contains(UNKNOWN));
        self.effects.calls.extend(calls.map(|invocation| Call { invocation, command: self.command }));
    }

    /// `file` is empty for code that has none.
    fn note_script(&mut self, file: &str) {
        let is_installed = file.contains("venv/bin/")
            || file.contains("node_modules/")
            || (file.starts_with('/') && file.contains("/bin/") && !Path::new(file).starts_with(self.root));
        if !is_installed {
            self.effects.scripts.push(Script { name: text::file_name(file).into(), command: self.command });
        }
    }

    /// Follows a script that this command spells out. One on the disk is not looked into.
    pub(super) fn follow_text(&mut self, script: &Stream) -> Stream {
        match self.text_of(script) {
            Some(script) => self.script_with_input(&script, Stream::Unknown),
            None => {
                self.may_do_anything();
                Stream::Unknown
            }
        }
    }

    fn interpret(&mut self, call: &Invocation, code_flags: &str, input: &Stream) {
        self.may_do_anything();
        if let Some(module) = call.values("-m").next().filter(|_| call.family() == "python") {
            let local = self.path(&module.replace('.', "/"));
            if local.is_some_and(|path| path.with_extension("py").exists() || path.join("__main__.py").exists()) {
                self.note_script(module);
            }
            self.run(&[&[module.to_owned()], &call.operands[..]].concat(), input.clone());
            return;
        }
        self.unknown(call, &call.operands);
        let mut code: Vec<String> = call.values(code_flags).map(String::from).collect();
        let first = call.operands.first().filter(|file| *file != "-");
        if call.has(code_flags) || first.is_some() || !call.has("--version -V -v --test") {
            self.note_script(first.filter(|_| !call.has(code_flags)).map_or("", String::as_str));
        }
        match first {
            _ if !code.is_empty() => {}
            Some(expression) if call.has(code_flags) => code.push(expression.clone()),
            Some(file) => {
                self.record_script(&call.operands);
                code.extend(self.text_of(&self.contents(file)).map(|text| text.to_string()));
            }
            None => code.extend(self.text_of(input).map(|text| text.to_string())),
        }
        let code = code.join("\n");
        if !self.afford(4 * code.len()) {
            return;
        }
        for (how, text) in inline_code::uses(&code) {
            match how {
                Use::Read => self.touch(&text, Verb::Read),
                Use::Write => self.touch(&text, Verb::WRITE),
                Use::Append => self.keeping_content(true, |shell| shell.touch(&text, Verb::WRITE)),
                Use::Delete => self.delete(&text),
                Use::Run => self.apart(|shell| shell.script(&text)),
            }
        }
    }
}
