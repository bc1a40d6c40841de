//! A command's words, sorted into flags and operands as its program would.

use super::table::{self, Program, Role};

#[derive(Debug)]
pub struct Invocation {
    /// The program's base name.
    pub name: String,
    pub subcommand: Option<String>,
    pub program: Program,
    /// Every word after the program's name.
    pub arguments: Vec<String>,
    /// In their usual spelling, with clusters taken apart.
    pub flags: Vec<Flag>,
    pub operands: Vec<String>,
    /// How many operands stand before `--`.
    pub separator: Option<usize>,
    /// Values of the flags that name a file to read, a file to write, and a folder to work in.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub folders: Vec<String>,
}

#[derive(Debug)]
pub struct Flag {
    pub name: String,
    pub value: Option<String>,
}

type Words<'a> = std::slice::Iter<'a, String>;

fn is_listed(flag: &str, list: &str) -> bool {
    // By bytes: on words this short, `str::split` spends its time setting up each search.
    list.as_bytes().split(|byte| *byte == b' ').any(|listed| listed == flag.as_bytes())
}

impl Invocation {
    pub fn parse(words: &[String]) -> Option<Self> {
        let (path, arguments) = words.split_first()?;
        let (folder, name) = path.rsplit_once('/').unwrap_or(("bin", path));
        let mut call = Self {
            // Package runners take `name@version`.
            name: name.split('@').next().unwrap_or(name).into(),
            subcommand: None,
            program: Program::default(),
            arguments: arguments.into(),
            flags: Vec::new(),
            operands: Vec::new(),
            separator: None,
            inputs: Vec::new(),
            outputs: Vec::new(),
            folders: Vec::new(),
        };
        // A project's own `scripts/test` is not the system's.
        if folder.ends_with("bin") {
            call.program = table::lookup(call.family()).unwrap_or_default();
        }
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            if call.separator.is_some() || call.has_left_its_own_flags() {
                call.operands.push(word.clone());
            } else if word == "--" {
                call.separator = Some(call.operands.len());
            } else if word.len() > 1 && word.starts_with('-') {
                call.take_flags(word, &mut words);
            } else {
                call.take_operand(word);
            }
        }
        // Each call is kept until the ruling, and a script may have very many.
        call.flags.shrink_to_fit();
        call.operands.shrink_to_fit();
        Some(call)
    }

    /// The name without a version: `python` for `python3.12`.
    pub fn family(&self) -> &str {
        let bare = self.name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        if matches!(bare, "python" | "pypy" | "pip") { bare } else { &self.name }
    }

    /// Whether any of these flags is given.
    pub fn has(&self, flags: &str) -> bool {
        self.flags.iter().any(|flag| is_listed(&flag.name, flags))
    }

    pub fn values<'a>(&'a self, flags: &'a str) -> impl Iterator<Item = &'a str> {
        self.flags.iter().filter(move |flag| is_listed(&flag.name, flags)).filter_map(|flag| flag.value.as_deref())
    }

    /// What follows belongs to the command or script that this one starts.
    fn has_left_its_own_flags(&self) -> bool {
        match self.program.role {
            Role::Wraps(_) | Role::Evaluates | Role::Shell => !self.operands.is_empty(),
            Role::Interprets(_) => {
                !self.operands.is_empty()
                    || self.family() == "python" && self.flags.last().is_some_and(|f| f.name == "-m")
            }
            _ => false,
        }
    }

    fn take_operand(&mut self, word: &str) {
        if self.program.has_subcommands && self.subcommand.is_none() && self.operands.is_empty() {
            let known = table::lookup(&format!("{} {word}", self.name));
            if known.is_some() || !matches!(self.program.role, Role::Wraps(_)) {
                self.program = known.unwrap_or(Program { valued: "", folders: "", ..self.program });
                self.subcommand = Some(word.into());
                return;
            }
        }
        let mut word = word;
        if self.name == "git" && self.subcommand.as_deref() == Some("push") {
            // A refspec can say what these flags say.
            for (mark, flag) in [('+', "--force"), (':', "--delete")] {
                if let Some(rest) = word.strip_prefix(mark) {
                    self.add_flag(flag, None);
                    word = rest;
                }
            }
        }
        self.operands.push(word.into());
    }

    fn take_flags(&mut self, word: &str, rest: &mut Words) {
        // `-auto-approve` is one flag, in a program that we do not know.
        let is_one_flag = word.starts_with("--")
            || self.program.role == Role::Unknown && (word.len() > 6 || word[1..].contains(['-', '=']));
        if is_one_flag {
            return match word.split_once('=') {
                Some((name, value)) => self.add_flag(name, Some(value)),
                None if self.takes_value(word) => self.add_flag(word, rest.next().map(String::as_str)),
                None => self.add_flag(word, None),
            };
        }
        for (at, letter) in word.char_indices().skip(1) {
            let (name, joined) = (format!("-{letter}"), &word[at + letter.len_utf8()..]);
            if self.takes_value(&name) && joined.is_empty() {
                return self.add_flag(&name, rest.next().map(String::as_str));
            }
            if self.takes_value(&name) || is_listed(&name, self.program.joined) {
                return self.add_flag(&name, Some(joined));
            }
            self.add_flag(&name, None);
        }
    }

    fn takes_value(&self, flag: &str) -> bool {
        let Program { valued, inputs, outputs, folders, .. } = self.program;
        [valued, inputs, outputs, folders].iter().any(|list| is_listed(flag, list))
    }

    fn add_flag(&mut self, name: &str, value: Option<&str>) {
        let Program { inputs, outputs, folders, synonyms, .. } = self.program;
        for (list, paths) in [(inputs, &mut self.inputs), (outputs, &mut self.outputs), (folders, &mut self.folders)] {
            paths.extend(value.filter(|_| is_listed(name, list)).map(String::from));
        }
        let mut usual = synonyms.split(' ').filter_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        let names = [usual.next().unwrap_or(name)].into_iter().chain(usual);
        self.flags.extend(names.map(|name| Flag { name: name.into(), value: value.map(String::from) }));
    }
}
