//! What common programs do with their arguments. To teach the guard a program, add it here.
//! A list of flags is one string with spaces between, and a subcommand is named with its program: `git push`.

type Flags = &'static str;

#[derive(Debug, Clone, Copy, Default)]
pub struct Program {
    pub role: Role,
    /// Flags that take a value, besides those of the next three lists.
    pub valued: Flags,
    /// Flags whose value is a file that is read.
    pub inputs: Flags,
    /// Flags whose value is a file that is written.
    pub outputs: Flags,
    /// Flags whose value is the folder to work in.
    pub folders: Flags,
    /// Flags whose value, if any, is joined to them: `-i.bak`.
    pub joined: Flags,
    /// Flags that make it rewrite its operands.
    pub in_place: Flags,
    /// Flags that make it leave its operands alone, and show nothing of them.
    pub harmless: Flags,
    /// Other spellings of flags, each as `other=usual`.
    pub synonyms: Flags,
    /// Its first operand may name another entry.
    pub has_subcommands: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Role {
    /// May do anything, and is taken to read the files that it is handed.
    #[default]
    Unknown,
    /// May do anything, and its operands are not files to show.
    Opaque,
    /// At most names files.
    Inert,
    /// Prints what its operands hold.
    Shows,
    /// Reads its operands, and prints only a figure.
    Measures,
    /// Shows, but its first operand is a script unless one of these flags gives it.
    Filters(Flags),
    /// Reads its first operand, and writes its second.
    Converts,
    Searches(Search),
    Writes,
    Deletes,
    Copies,
    Moves,
    Links,
    /// Rewrites its operands.
    Formats,
    /// Starts the command that follows this many operands.
    Wraps(usize),
    /// Runs a package's script or program by its name alone.
    RunsScripts,
    /// Runs its operands as a line of shell.
    Evaluates,
    Shell,
    /// Runs the code that these flags give, or else a file or its input.
    Interprets(Flags),
    Patches,
    /// Has code of its own, under its name.
    Special,
}

/// What a search takes in when no flag says otherwise.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Search {
    /// Named files alone; with `-r`, everything.
    Grep,
    /// All but hidden and ignored files.
    Ripgrep,
    /// All but ignored files.
    Git,
}

impl Program {
    fn valued(self, valued: Flags) -> Self {
        Self { valued, ..self }
    }

    fn inputs(self, inputs: Flags) -> Self {
        Self { inputs, ..self }
    }

    fn outputs(self, outputs: Flags) -> Self {
        Self { outputs, ..self }
    }

    fn folders(self, folders: Flags) -> Self {
        Self { folders, ..self }
    }

    fn joined(self, joined: Flags) -> Self {
        Self { joined, ..self }
    }

    fn in_place(self, in_place: Flags) -> Self {
        Self { in_place, ..self }
    }

    fn harmless(self, harmless: Flags) -> Self {
        Self { harmless, ..self }
    }

    fn synonyms(self, synonyms: Flags) -> Self {
        Self { synonyms, ..self }
    }

    fn subcommands(self) -> Self {
        Self { has_subcommands: true, ..self }
    }
}

const RECURSIVE: Flags = "-r=--recursive -R=--recursive -f=--force";
const GREP_VALUES: Flags = "-e --regexp -m --max-count -A -B -C -d -D --after-context --before-context --context \
    --include --exclude --exclude-dir --max-depth";
const GREP_SYNONYMS: Flags = "--regexp=-e --file=-f --ignore-case=-i --fixed-strings=-F --extended-regexp=-E \
    --perl-regexp=-P --invert-match=-v --word-regexp=-w --files-with-matches=-l --files-without-match=-L --count=-c \
    --quiet=-q --recursive=-r -R=-r --glob=-g --iglob=-g --type=-t --smart-case=-i -.=--hidden --unrestricted=-u";
const UV_VALUES: Flags = "--with --with-requirements --from --python -p --project --package --extra --group --env-file";

/// A `match` costs nothing at start-up, as a table of strings would in relocations.
#[rustfmt::skip]
pub fn lookup(name: &str) -> Option<Program> {
    use Role::*;
    let is = |role| Program { role, ..Program::default() };
    Some(match name {
        ":" | "true" | "false" | "test" | "[" | "stat" | "file" | "du" | "df" | "mkdir" | "sleep" | "date" | "seq"
        | "yes" | "tr" | "expr" | "uname" | "whoami" | "id" | "hostname" | "printenv" | "ps" | "pgrep" | "type" | "set"
        | "shopt" | "exit" | "return" | "break" | "continue" | "shift" | "wait" | "nproc" | "mktemp" => is(Inert),
        "tree" => is(Inert).outputs("-o"),
        "cd" | "pushd" | "popd" | "pwd" | "echo" | "printf" | "ls" | "which" | "realpath" | "readlink" | "dirname"
        | "basename" | "dd" | "find" | "source" | "." => is(Special),
        "read" => is(Special).valued("-d -n -p -t -u"),
        "tar" => is(Special).valued("-f --file -C --directory --exclude -T -X")
            .synonyms("--file=-f --directory=-C --extract=-x --list=-t --to-stdout=-O"),

        "cat" | "tac" | "nl" | "less" | "more" | "bat" | "batcat" | "od" | "hexdump" | "strings" | "rev" | "zcat"
        | "comm" | "cmp" | "fold" | "expand" | "column" | "paste" | "join" | "base64" | "base32" | "pr" => is(Shows),
        "head" | "tail" => is(Shows).valued("-n -c --lines --bytes"),
        "cut" => is(Shows).valued("-d -f -c -b"),
        "diff" => is(Shows).valued("-x --exclude -I -U --label"),
        "sort" => is(Shows).valued("-k -t -S -T").outputs("-o --output"),
        "iconv" => is(Shows).valued("-f -t").outputs("-o --output"),
        "wc" | "md5sum" | "sha1sum" | "sha256sum" | "sha512sum" | "shasum" | "cksum" => is(Measures),
        "uniq" => is(Converts).valued("-f -s -w"),
        "xxd" => is(Converts).valued("-c -g -l -s"),
        "sed" | "gsed" => is(Filters("-e --expression -f --file")).valued("-e --expression -l").inputs("-f --file")
            .joined("-i").in_place("-i --in-place"),
        "awk" | "gawk" | "mawk" => is(Filters("-f -e")).valued("-F -v -e -i").inputs("-f").in_place("-i"),
        "jq" => is(Filters("-f --from-file")).valued("--indent").inputs("-f --from-file"),
        "yq" => is(Filters("--from-file")).valued("-o -p -I").inputs("--from-file").in_place("-i --inplace"),
        "grep" | "egrep" | "fgrep" | "zgrep" => is(Searches(Search::Grep)).valued(GREP_VALUES).inputs("-f --file")
            .synonyms(GREP_SYNONYMS),
        "rg" | "ag" => is(Searches(Search::Ripgrep)).inputs("-f --file").synonyms(GREP_SYNONYMS)
            .valued("-e --regexp -m --max-count -A -B -C --context -g --glob --iglob -t --type -T --type-not -r \
                --replace -j -M -d --max-depth --color --sort"),

        "tee" | "sponge" => is(Writes).synonyms("--append=-a"),
        "touch" => is(Writes).valued("-r -d -t --reference --date"),
        "truncate" => is(Writes).valued("-s -r --size --reference"),
        "chmod" | "chown" | "chgrp" => is(Writes).synonyms("-R=--recursive"),
        "rm" | "unlink" | "shred" | "rmdir" => is(Deletes).synonyms(RECURSIVE),
        "rimraf" | "trash" => is(Deletes),
        "scp" => is(Copies).valued("-i -P -o -F"),
        "cp" => is(Copies).valued("-t --target-directory -S").synonyms(RECURSIVE),
        "install" => is(Copies).valued("-t --target-directory -m -o -g").harmless("-d"),
        "rsync" => is(Copies).valued("-e --exclude --include --filter --exclude-from").harmless("-n --dry-run"),
        "mv" => is(Moves).valued("-t --target-directory -S").synonyms("-f=--force"),
        "ln" => is(Links).valued("-t --target-directory -S").synonyms("--symbolic=-s"),
        "patch" => is(Patches).valued("-p --strip -i --input -F").outputs("-o --output").folders("-d --directory")
            .harmless("--dry-run").synonyms("--strip=-p --input=-i"),
        "apply_patch" | "applypatch" => is(Patches),
        "curl" => is(Opaque).valued("-H -X -u -d -F --data --data-binary --form").inputs("-T --upload-file")
            .outputs("-o --output"),
        "wget" => is(Opaque).inputs("--post-file").outputs("-O --output-document -o"),
        "unzip" => is(Opaque).outputs("-d"),

        "vi" | "vim" | "nvim" | "nano" | "ed" | "ex" | "emacs" | "dos2unix" | "unix2dos" => is(Formats).valued("-c"),
        "gzip" | "bzip2" | "xz" => is(Formats).harmless("-c -k -l -t"),
        "black" | "isort" | "rustfmt" | "ruff format" => is(Formats).harmless("--check --check-only --diff")
            .valued("--config --exclude --extend-exclude --force-exclude --skip"),
        "ruff" => is(Opaque).subcommands(),
        "ruff check" | "eslint" | "stylelint" | "biome" | "prettier" => is(Unknown).in_place("--fix --write -w")
            .valued("-c --config --exclude --extend-exclude --ignore-pattern --ignore-path"),
        "gofmt" | "goimports" | "shfmt" => is(Unknown).in_place("-w"),
        "clang-format" | "autopep8" | "yapf" => is(Unknown).in_place("-i --in-place"),

        "env" => is(Wraps(0)).valued("-u --unset -S").folders("-C --chdir"),
        "sudo" | "doas" => is(Wraps(0)).valued("-u -g -p --user --group").folders("-D --chdir"),
        "command" => is(Wraps(0)).harmless("-v -V"),
        // The grammar takes a block after `time` or `!` for a command called `{`.
        "{" | "coproc" => is(Wraps(0)),
        "builtin" | "nohup" | "setsid" | "busybox" | "unbuffer" | "chronic" | "xvfb-run" | "cross-env" => is(Wraps(0)),
        "exec" | "nice" | "ionice" | "stdbuf" => is(Wraps(0)).valued("-a -n -c -i -o -e"),
        "time" => is(Wraps(0)).valued("-f").outputs("-o"),
        "timeout" | "gtimeout" => is(Wraps(1)).valued("-s -k --signal --kill-after"),
        "flock" | "taskset" => is(Wraps(1)).valued("-w"),
        "xargs" => is(Wraps(0)).valued("-I -n -P -d -L -s -E --max-args --max-procs").inputs("-a --arg-file").joined("-i"),
        "dotenv" | "env-cmd" => is(Wraps(0)).valued("-e -f").subcommands(),
        "npx" | "bunx" | "pnpx" | "npm exec" | "npm x" | "pnpm exec" | "pnpm dlx" | "yarn exec" | "yarn dlx" | "bun x" =>
            is(Wraps(0)).valued("-p --package -w --workspace"),
        "uv run" | "uvx" => is(Wraps(0)).valued(UV_VALUES).folders("--directory"),
        "poetry run" | "pipenv run" | "pdm run" | "hatch run" | "pipx run" | "bundle exec" | "dotenv run" =>
            is(Wraps(0)).valued("--spec"),
        "uv" => is(Opaque).valued(UV_VALUES).folders("--directory").subcommands(),
        "poetry" | "pipenv" | "pdm" | "hatch" | "pipx" | "bundle" => is(Opaque).folders("-C --directory").subcommands(),
        "npm" => is(Opaque).valued("-w --workspace --prefix --registry --loglevel").subcommands()
            .synonyms("-g=--global -f=--force -D=--save-dev"),
        "pnpm" | "yarn" | "bun" => is(RunsScripts).valued("--filter -F").folders("-C --dir --cwd").subcommands()
            .synonyms("-g=--global"),
        "eval" | "trap" => is(Evaluates),
        "watch" => is(Evaluates).valued("-n --interval"),
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" => is(Shell).valued("-o -O --rcfile"),
        "python" | "pypy" => is(Interprets("-c")).valued("-c -m -W -X"),
        "node" | "nodejs" | "tsx" | "ts-node" => is(Interprets("-e --eval -p --print"))
            .valued("-e --eval -r --require --import --env-file"),
        "perl" | "ruby" => is(Interprets("-e -E")).valued("-e -E -I -r").joined("-i -M -m -F").in_place("-i"),
        "php" => is(Interprets("-r")).valued("-r -d"),
        "make" | "gmake" | "just" => is(Opaque).valued("-f -C --directory"),
        "donegate" => is(Opaque).valued("--run"),
        "claude" | "codex" | "gemini" | "copilot" | "ssh" | "gh" | "docker" | "podman" => is(Opaque),

        "git" => is(Opaque).valued("-c --git-dir --work-tree --namespace").folders("-C").subcommands()
            .synonyms("-f=--force"),
        "git status" | "git check-ignore" | "git ls-tree" | "git rev-list" | "git merge-base" | "git describe"
        | "git shortlog" | "git show-ref" | "git for-each-ref" | "git check-attr" => is(Inert),
        "git blame" | "git annotate" => is(Shows).valued("-L"),
        "git show" | "git diff" | "git cat-file" | "git log" => is(Special).valued("-S -G -n --grep --author -L")
            .outputs("--output").harmless("--stat --numstat --shortstat --name-only --name-status --quiet -s -e -t"),
        "git grep" => is(Searches(Search::Git)).valued(GREP_VALUES).inputs("-f").synonyms(GREP_SYNONYMS),
        "git rev-parse" | "git ls-files" => is(Special),
        "git checkout" => is(Special).valued("-b -B").synonyms("-f=--force"),
        "git switch" | "git reset" => is(Special).synonyms("-f=--force"),
        "git stash" => is(Special).valued("-m --message"),
        "git restore" => is(Special).valued("-s --source").synonyms("-s=--source -S=--staged -W=--worktree"),
        "git clean" => is(Special).valued("-e --exclude").harmless("--dry-run")
            .synonyms("-f=--force -n=--dry-run -e=--exclude"),
        "git rm" => is(Deletes).harmless("--cached -n --dry-run").synonyms(RECURSIVE),
        "git mv" => is(Moves).harmless("-n --dry-run"),
        "git apply" | "git am" => is(Patches).valued("-p").harmless("--check --stat --numstat --summary --cached"),
        "git commit" => is(Opaque).valued("-m --message -c -C --author --date").inputs("-F --file").joined("-u -S")
            .synonyms("-n=--no-verify -a=--all -m=--message"),
        "git push" => is(Opaque).valued("-o --push-option").synonyms("-f=--force -d=--delete -n=--dry-run"),
        "git branch" | "git tag" => is(Opaque).valued("-m --message").synonyms("-f=--force -d=--delete -D=--delete -D=--force"),
        "git add" => is(Special).synonyms("-f=--force -A=--all"),
        "git rebase" => is(Opaque).synonyms("-i=--interactive"),
        "git merge" => is(Opaque).valued("-m --message"),
        _ => return None,
    })
}
