//! The check that a page looks like its mockup.

mod background;
mod browser;
mod compare;
mod framing;
mod image;
mod page;
mod server;
mod shot;

use std::path::Path;
use std::{fs, io};

use super::{Attachment, Context, Outcome, fixture};
use crate::config::{Check, Screenshot};
use crate::error::{Doing, Error, Result};
use crate::findings::Finding;
use crate::{platform, text};
use browser::Browser;
pub use browser::find_browser;
pub use compare::Difference;
use framing::Framing;
pub use image::{Area, Image};
use page::Page;
use server::Server;
use shot::{Photographer, Shot};

const MAX_MOCKUP_BYTES: u64 = 256 << 20;
const SERVER_LINES: usize = 8;

pub fn run(check: &Check, spec: &Screenshot, context: &Context) -> Outcome {
    let mut server = None;
    let mut outcome =
        judge(check, spec, context, &mut server).unwrap_or_else(|error| Outcome::unverified(error.one_line()));
    if let Some(server) = server {
        let log = format!("{}.log", context.file_stem);
        let written = fs::write(context.log_dir.join(&log), context.secrets.mask(&server.process.output()).as_bytes());
        outcome.log = written.is_ok().then_some(log);
        outcome.command.clone_from(&spec.serve);
    }
    outcome
}

/// A server that it starts is left in `server`, whose output is wanted however this ends.
fn judge(check: &Check, spec: &Screenshot, context: &Context, server: &mut Option<Server>) -> Result<Outcome> {
    let program = find_browser()?;
    let mockup = match read_mockup(&platform::path_in(context.root, &spec.mockup)) {
        Err(cause) if !context.accept => return Ok(fixture::unreadable(&spec.mockup, &cause, context)),
        mockup => mockup.ok(),
    };
    let mut framings =
        mockup.as_ref().map(|image| Framing::candidates(spec, image.width, image.height)).unwrap_or_default();
    let mockup = match mockup {
        Some(image) if framings.is_empty() && !context.accept => return Err(misfit(spec, &image)),
        mockup => mockup.filter(|_| !framings.is_empty()),
    };
    if mockup.is_none() {
        framings.push(Framing::plain(spec));
    }

    platform::create_private_dir(context.log_dir).doing(|| "make the log folder")?;
    let url = address(&spec.url, context.root);
    *server = spec.serve.as_ref().map(|command| Server::start(command, &url, check, context)).transpose()?;
    let page = Page::new(Browser::launch(&program, context.deadline)?, spec)?;
    let server = server.as_ref();
    let mut photographer = Photographer { page, spec, url: &url, server };
    let listening = server.map_or(Ok(()), |server| server.wait_until_listening(&url, context.deadline));
    let shot = listening.and_then(|()| photographer.closest(&framings, mockup.as_ref()));
    // If anything answered, it may not have been this server.
    if let Some(server) = server
        && let Some(code) = server.failure()
    {
        return Ok(server_failure(spec, code, &context.secrets.mask(&server.process.output())));
    }
    let shot = shot?;

    let bad_status =
        photographer.page.status.filter(|status| *status >= 400).map(|status| format!("{url} answered HTTP {status}"));
    let exception = photographer.page.exception.take().map(|exception| format!("the page threw {exception}"));
    let clues =
        bad_status.iter().chain(&exception).map(|clue| text::clip(&context.secrets.mask(clue), 200).into_owned());
    let Some(shot) = shot else {
        let selector = spec.selector.as_deref().unwrap_or_default();
        return Ok(failure(
            spec,
            selector,
            format!("nothing visible matches `{selector}` at {url}; add that element"),
            clues.collect(),
        ));
    };
    if context.accept && (mockup.is_none() || !shot.matches) {
        return Ok(match &bad_status {
            Some(status) => {
                Outcome::unverified(format!("{status}, so {} was not written; mend the page first", spec.mockup))
            }
            None => fixture::accept(&spec.mockup, &shot.png, context),
        });
    }
    evidence(spec, &shot, clues.collect(), context)
}

fn read_mockup(file: &Path) -> io::Result<Image> {
    if fs::metadata(file)?.len() > MAX_MOCKUP_BYTES {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("it is over the limit of {} MiB", MAX_MOCKUP_BYTES >> 20),
        ));
    }
    Image::decode(&fs::read(file)?)
}

/// `url` may also be a file in the project, or lack its `http://`.
fn address(url: &str, root: &Path) -> String {
    let file = platform::path_in(root, url);
    if url.contains("://") || url.starts_with("data:") {
        url.to_owned()
    } else if file.is_file() || url.ends_with(".html") && !url.contains(':') {
        format!("file://{}", file.display().to_string().replace('%', "%25").replace('#', "%23").replace('?', "%3F"))
    } else {
        format!("http://{url}")
    }
}

fn misfit(spec: &Screenshot, mockup: &Image) -> Error {
    let viewport = Framing::plain(spec).viewport;
    Error::usage(format!(
        "the size of {}, {}x{}, is not the viewport's, {}x{}, at 1x, 2x or 3x",
        spec.mockup, mockup.width, mockup.height, viewport.width, viewport.height
    ))
    .hint("correct `viewport` or remove it, or export the mockup again")
}

fn server_failure(spec: &Screenshot, code: i32, output: &str) -> Outcome {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let last: Vec<String> =
        lines[lines.len().saturating_sub(SERVER_LINES)..].iter().map(|line| text::clip(line, 200).into()).collect();
    let outcome = match code {
        126 | 127 => Outcome::unverified(format!(
            "`serve` could not be run ({}); install it",
            last.last().map_or("", String::as_str)
        )),
        _ => failure(
            spec,
            &code.to_string(),
            format!("`serve` exited with {code}; mend it, so that it serves {}", spec.url),
            last,
        ),
    };
    Outcome { exit_code: Some(code), ..outcome }
}

/// Two failures are the same if their `identity` is. Without it one old difference would pass for every new one.
fn failure(spec: &Screenshot, identity: &str, message: String, detail: Vec<String>) -> Outcome {
    Outcome::from_findings(vec![Finding {
        id: format!("screenshot:{}:{}", spec.mockup, text::fingerprint(identity, 6)),
        message,
        detail,
        ..Finding::default()
    }])
}

/// The verdict on `shot`, with the side-by-side image attached.
fn evidence(spec: &Screenshot, shot: &Shot, clues: Vec<String>, context: &Context) -> Result<Outcome> {
    let file = format!("{}.png", context.file_stem);
    let path = context.log_dir.join(&file);
    let sheet = shot.difference.side_by_side(&shot.mockup, &shot.page);
    sheet.encode().and_then(|png| fs::write(&path, png)).doing(|| format!("write {}", path.display()))?;
    let label = if shot.difference.pixels == 0 { "mockup | page" } else { "mockup | page | differences" };

    let outcome = if shot.matches {
        fixture::matched(&spec.mockup, context)
    } else {
        let (first, others) =
            shot.places.split_first().map_or(("scattered pixels", &[][..]), |(first, others)| (first, others));
        let image = format!("open {} ({label})", path.display());
        let detail = [image].into_iter().chain(clues).chain(others.iter().cloned()).collect();
        failure(
            spec,
            &format!("{} {:?}", shot.difference.pixels, shot.places),
            format!("{} differs from {}: {first}", spec.selector.as_deref().unwrap_or("the page"), spec.mockup),
            detail,
        )
    };
    let Framing { viewport, scale, .. } = shot.framing;
    let allowed = spec.threshold.map(|most| format!(", {most}% may")).unwrap_or_default();
    // Rounded up, so that a small difference never shows as none.
    let percent = (shot.percent * 100.0).ceil() / 100.0;
    let summary =
        format!("{percent}% of pixels differ{allowed}; window {}x{} at {scale}x", viewport.width, viewport.height);
    Ok(Outcome { summary: Some(summary), attachments: vec![Attachment { label: label.into(), file }], ..outcome })
}
