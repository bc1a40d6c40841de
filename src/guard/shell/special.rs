//! Builtins that change the shell's state, commands whose output we can work out, and odd syntaxes.

use std::path::Path;

use super::{Shell, Stream, UNKNOWN, patterns};
use crate::guard::effects::Verb;
use crate::guard::paths;
use crate::guard::programs::Invocation;
use crate::platform;

impl Shell<'_> {
    pub(super) fn special(&mut self, call: &Invocation, input: &Stream) -> Stream {
        let operands = &call.operands[..];
        let name_of = |path: Option<&Path>| path.map_or(UNKNOWN.into(), platform::name_from_path);
        match (call.name.as_str(), operands) {
            ("popd", _) => self.cwd = self.earlier_folders.pop().flatten(),
            ("cd", [back]) if back == "-" => self.cwd = self.earlier_folders.pop().flatten(),
            ("cd" | "pushd", _) => {
                self.earlier_folders.push(self.cwd.clone());
                self.enter(&operands.first().cloned().unwrap_or_else(|| self.variable("HOME")));
            }
            ("read", [name, ..]) => {
                let text = self.text_of(input).unwrap_or_else(|| UNKNOWN.to_string().into());
                self.variables.insert(name.clone(), text.lines().next().unwrap_or_default().into());
            }
            ("source" | ".", [file, ..]) => {
                self.touch(file, Verb::Read);
                return self.follow_text(&self.contents(file));
            }
            ("pwd", _) => return Stream::line(self.variable("PWD")),
            ("echo", _) => return echo(&call.arguments),
            ("printf", _) => return printf(&call.arguments),
            ("ls", [_, ..]) | ("which", _) if call.flags.is_empty() => return Stream::line(operands.join("\n")),
            ("realpath" | "readlink", [path]) => return Stream::line(name_of(self.path(path).as_deref())),
            ("dirname", [path]) => return Stream::line(path.rsplit_once('/').map_or(".", |(folder, _)| folder)),
            ("basename", [path]) => return Stream::line(name_of(Path::new(path).file_name().map(Path::new))),
            ("find", _) => return self.find(call),
            ("tar", _) => self.tar(call),
            ("dd", _) => {
                for (key, verb) in [("if=", Verb::Read), ("of=", Verb::WRITE)] {
                    operands
                        .iter()
                        .filter_map(|word| word.strip_prefix(key))
                        .for_each(|file| self.touch(file, verb.clone()));
                }
            }
            _ => {}
        }
        Stream::Unknown
    }

    pub(super) fn enter(&mut self, folder: &str) {
        self.cwd = self.path(folder).map(|path| paths::tidy(&path));
        self.effects.entered.extend(self.cwd.clone());
        self.effects.read_only &= !folder.contains(UNKNOWN);
    }

    fn tar(&mut self, call: &Invocation) {
        // The first word is flags, even with no dash.
        if let Some((flags, rest)) = call.arguments.split_first().filter(|(first, _)| !first.starts_with('-')) {
            self.run(&[&["tar".into(), format!("-{flags}")], rest].concat(), Stream::Unknown);
            return;
        }
        let folder = call.values("-C").next().unwrap_or(".");
        let members: Vec<String> = (call.operands.iter())
            .map(|name| if name.starts_with('/') { name.clone() } else { format!("{folder}/{name}") })
            .collect();
        if call.has("-x") && !call.has("-O") {
            self.may_do_anything();
            self.touch(folder, Verb::WRITE);
            self.touch_all(&members, &Verb::WRITE);
        } else if !call.has("-t -x") {
            self.touch_all(&members, &Verb::Read);
            call.values("-f").for_each(|archive| self.touch(archive, Verb::WRITE));
        }
    }
}

fn echo(arguments: &[String]) -> Stream {
    let flags = arguments.iter().take_while(|word| matches!(word.as_str(), "-n" | "-e" | "-ne" | "-en")).count();
    let line = arguments[flags..].join(" ");
    Stream::line(if arguments[..flags].iter().any(|flag| flag.contains('e')) {
        patterns::decode_escapes(&line)
    } else {
        line
    })
}

/// Knows a format with no `%`, and `%s` with one line for each argument.
fn printf(arguments: &[String]) -> Stream {
    match arguments {
        [format] if !format.contains('%') => Stream::Text(patterns::decode_escapes(format).into()),
        [format, values @ ..] if matches!(format.as_str(), "%s" | "%s\\n" | "%s\\0") => Stream::line(values.join("\n")),
        _ => Stream::Unknown,
    }
}
