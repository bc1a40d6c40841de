//! A check's `run` with its files filled in.

use crate::exec;

/// Linux takes 128 KiB in one argument, and the script is one.
const MAX_SCRIPT_BYTES: usize = 100_000;

/// `run` with `{files}` filled in, as many times as it takes to stay under the argument limit.
/// `files` are from the root, and the command runs in `dir`.
pub fn scripts(run: &str, dir: &str, files: &[String]) -> Vec<String> {
    let uses = run.matches("{files}").count();
    if uses == 0 {
        return vec![run.to_owned()];
    }
    let room = MAX_SCRIPT_BYTES.saturating_sub(run.len()) / uses;
    let (mut batches, mut used) = (Vec::<Vec<String>>::new(), usize::MAX);
    for file in files.iter().map(|file| relative_to(dir, file)) {
        // Inside quotes a name is quoted twice.
        let size = exec::quote(&exec::quote(&file)).len() + 1;
        if used.saturating_add(size) > room {
            batches.push(Vec::new());
            used = 0;
        }
        used += size;
        batches.last_mut().into_iter().for_each(|batch| batch.push(file.clone()));
    }
    batches.iter().map(|batch| exec::substitute(run, "{files}", batch)).collect()
}

fn relative_to(dir: &str, file: &str) -> String {
    let folders: Vec<&str> = dir.split('/').filter(|name| !name.is_empty()).collect();
    let shared = folders.iter().zip(file.split('/')).take_while(|(ours, theirs)| *ours == theirs).count();
    let rest = file.splitn(shared + 1, '/').last().unwrap_or(file);
    // A tool would take these for an option, or for a file of arguments.
    let guard = if rest.starts_with(['-', '@', '+']) && shared == folders.len() { "./" } else { "" };
    format!("{}{guard}{rest}", "../".repeat(folders.len() - shared))
}
