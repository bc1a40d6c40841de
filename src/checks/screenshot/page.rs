//! Loads a page in the browser's tab, lets it come to rest, and takes its picture.

use std::collections::HashSet;
use std::thread;
use std::time::{Duration, Instant};

use base64::Engine;
use serde::Deserialize;
use serde_json::{Value, json};

use super::browser::Browser;
use super::image::{Area, MAX_PIXELS};
use super::server::Server;
use crate::config::{Screenshot, Viewport};
use crate::error::{Doing, Error, Result};

/// No request for this long means that the page has what it needs.
const QUIET: Duration = Duration::from_millis(250);
/// A page that polls is never quiet.
const QUIET_LIMIT: Duration = Duration::from_secs(10);
const ELEMENT_LIMIT: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// A masked element's smoothed edge reaches beyond its box.
const MASK_MARGIN: usize = 2;
const NAME_AT: &str = "(x, y) => { const e = document.elementFromPoint(x - scrollX, y - scrollY);
    return e && e.localName + (e.id ? '#' + e.id : e.classList.length ? '.' + e.classList[0] : ''); }";

pub(super) struct Page<'a> {
    browser: Browser,
    spec: &'a Screenshot,
    /// The HTTP status that the page came with.
    pub status: Option<u64>,
    /// The first exception that its scripts did not catch.
    pub exception: Option<String>,
}

/// A box on the page, in CSS pixels.
#[derive(Debug, Clone, Copy, Deserialize)]
pub(super) struct Rectangle {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Layout {
    invalid: Option<String>,
    /// The first visible match of `selector`.
    pub element: Option<Rectangle>,
    masks: Vec<Rectangle>,
    pub scroll: (f64, f64),
}

impl Layout {
    /// The masks' places in a picture of `clip`.
    pub fn masks_in(&self, clip: Rectangle) -> impl Iterator<Item = Area> {
        let area = move |mask: &Rectangle| Area {
            left: (mask.x - clip.x) as usize,
            top: (mask.y - clip.y) as usize,
            right: (mask.x + mask.width - clip.x).ceil().min(clip.width) as usize,
            bottom: (mask.y + mask.height - clip.y).ceil().min(clip.height) as usize,
        };
        let is_inside = |area: &Area| area.left < area.right && area.top < area.bottom;
        self.masks.iter().map(area).filter(is_inside).map(|area| area.grown(MASK_MARGIN))
    }
}

impl<'a> Page<'a> {
    pub fn new(mut browser: Browser, spec: &'a Screenshot) -> Result<Self> {
        for domain in ["Page", "Network", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({}))?;
        }
        browser.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": "light"}]}),
        )?;
        Ok(Self { browser, spec, status: None, exception: None })
    }

    pub fn set_window(&mut self, viewport: Viewport, scale: usize) -> Result<()> {
        let metrics =
            json!({"width": viewport.width, "height": viewport.height, "deviceScaleFactor": scale, "mobile": false});
        self.browser.call("Emulation.setDeviceMetricsOverride", metrics).map(drop)
    }

    /// A `server` that listens but is not ready yet is asked again.
    pub fn load(&mut self, url: &str, server: Option<&Server>) -> Result<()> {
        loop {
            (self.status, self.exception) = (None, None);
            let navigation = self.browser.call("Page.navigate", json!({"url": url}))?;
            let failure = navigation["errorText"].as_str().filter(|cause| !cause.is_empty());
            if failure.is_none() {
                self.wait_until_quiet(&navigation)?;
            }
            let is_dropped =
                failure.is_some_and(|cause| cause.contains("CONNECTION") || cause.contains("EMPTY_RESPONSE"));
            let is_warming = is_dropped || matches!(self.status, Some(502..=504));
            if !is_warming || !server.is_some_and(Server::may_be_starting) {
                let unreachable = |cause| Error::system(format!("cannot open {url} ({cause})"));
                return failure.map_or(Ok(()), |cause| {
                    Err(unreachable(cause).hint("check `url`, and that `serve` or you start its server"))
                });
            }
            thread::sleep(RETRY_PAUSE);
        }
    }

    fn wait_until_quiet(&mut self, navigation: &Value) -> Result<()> {
        let mut pending: HashSet<String> = HashSet::new();
        // A move to a `#fragment` of the same page has no loader, and no load event.
        let mut loaded = navigation["loaderId"].is_null().then(Instant::now);
        let (mut has_begun, mut last_activity) = (false, Instant::now());
        loop {
            for event in self.browser.events()? {
                let params = &event["params"];
                has_begun |= params["loaderId"] == navigation["loaderId"]
                    || params["frame"]["loaderId"] == navigation["loaderId"];
                match event["method"].as_str().filter(|_| has_begun).unwrap_or_default() {
                    "Page.loadEventFired" => loaded = Some(Instant::now()),
                    "Network.requestWillBeSent" if params["type"] != "EventSource" => {
                        pending.insert(params["requestId"].to_string());
                    }
                    "Network.loadingFinished" | "Network.loadingFailed" => {
                        pending.remove(&params["requestId"].to_string());
                    }
                    "Network.responseReceived"
                        if params["type"] == "Document" && params["frameId"] == navigation["frameId"] =>
                    {
                        self.status = params["response"]["status"].as_u64();
                    }
                    "Runtime.exceptionThrown" if self.exception.is_none() => {
                        let description = params["exceptionDetails"]["exception"]["description"].as_str();
                        self.exception = description.and_then(|text| text.lines().next()).map(String::from);
                    }
                    _ => continue,
                }
                last_activity = Instant::now();
            }
            let is_quiet = pending.is_empty() && last_activity.elapsed() >= QUIET;
            if loaded.is_some_and(|loaded| is_quiet || loaded.elapsed() >= QUIET_LIMIT) {
                return Ok(());
            }
        }
    }

    /// Ends animations, and gives a script some time to add the selected element.
    pub fn layout(&mut self) -> Result<Layout> {
        let asked = Instant::now();
        loop {
            let answer = self.run(include_str!("still.js"), json!([self.spec.selector, self.spec.masks]))?;
            let layout: Layout = serde_json::from_value(answer).doing(|| "measure the page")?;
            if let Some(css) = layout.invalid {
                return Err(Error::usage(format!("`{css}` is not a CSS selector")).hint("correct it in donegate.toml"));
            }
            if self.spec.selector.is_none() || layout.element.is_some() || asked.elapsed() >= ELEMENT_LIMIT {
                return Ok(layout);
            }
            thread::sleep(RETRY_PAUSE);
        }
    }

    /// A PNG of `clip`, which may reach `beyond_window`.
    pub fn capture(&mut self, clip: Rectangle, beyond_window: bool) -> Result<Vec<u8>> {
        if clip.width * clip.height > MAX_PIXELS as f64 {
            let size = format!("{}x{} is too large for a screenshot", clip.width, clip.height);
            return Err(Error::usage(size).hint("choose a smaller `viewport` or `selector`"));
        }
        let clip = json!({"x": clip.x, "y": clip.y, "width": clip.width, "height": clip.height, "scale": 1});
        let shot = self
            .browser
            .call("Page.captureScreenshot", json!({"clip": clip, "captureBeyondViewport": beyond_window}))?;
        base64::engine::general_purpose::STANDARD
            .decode(shot["data"].as_str().unwrap_or_default())
            .doing(|| "read the screenshot")
    }

    /// Such as `button#buy`.
    pub fn element_at(&mut self, x: f64, y: f64) -> Option<String> {
        self.run(NAME_AT, json!([x, y])).ok()?.as_str().map(String::from)
    }

    /// The arguments go in as JSON, so a selector stays text.
    fn run(&mut self, function: &str, arguments: Value) -> Result<Value> {
        let call =
            json!({"expression": format!("({function})(...{arguments})"), "awaitPromise": true, "returnByValue": true});
        let mut answer = self.browser.call("Runtime.evaluate", call)?;
        match answer["exceptionDetails"]["exception"]["description"].as_str() {
            Some(cause) => {
                Err(Error::system(format!("cannot measure the page: {}", cause.lines().next().unwrap_or(cause))))
            }
            None => Ok(answer["result"]["value"].take()),
        }
    }
}
