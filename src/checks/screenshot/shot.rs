//! Takes the page's picture as the mockup frames it, and compares the two.

use std::thread;
use std::time::Duration;

use super::compare::Difference;
use super::framing::{Framing, MAX_SCALE};
use super::image::{Colour, Image};
use super::page::{Page, Rectangle};
use super::server::Server;
use crate::config::Screenshot;
use crate::error::{Doing, Error, Result};
use crate::text;

const MASK: Colour = [170, 170, 190];
/// A page that does not match gets this long to finish drawing, once.
const SECOND_LOOK: Duration = Duration::from_secs(1);
const MAX_PLACES: usize = 4;

/// The page beside the mockup, both in CSS pixels and masked.
pub(super) struct Shot {
    /// As the browser gave it.
    pub png: Vec<u8>,
    pub framing: Framing,
    pub mockup: Image,
    pub page: Image,
    pub difference: Difference,
    pub percent: f64,
    pub matches: bool,
    /// How they differ, the most visible first.
    pub places: Vec<String>,
}

pub(super) struct Photographer<'a> {
    pub page: Page<'a>,
    pub spec: &'a Screenshot,
    pub url: &'a str,
    pub server: Option<&'a Server>,
}

impl Photographer<'_> {
    /// The first framing that matches, or else the closest. `None` if `selector` matches nothing.
    /// Without a mockup the page is compared with itself.
    pub fn closest(&mut self, framings: &[Framing], mockup: Option<&Image>) -> Result<Option<Shot>> {
        let mut closest: Option<Shot> = None;
        for framing in framings {
            self.page.set_window(framing.viewport, framing.scale)?;
            self.page.load(self.url, self.server)?;
            let Some(mut shot) = self.take(*framing, mockup)? else { return Ok(None) };
            if closest.is_none() && (!shot.matches || mockup.is_none()) {
                thread::sleep(SECOND_LOOK);
                shot = self.take(*framing, mockup)?.unwrap_or(shot);
            }
            if shot.matches {
                return Ok(Some(shot));
            }
            closest = closest.filter(|closest| closest.percent <= shot.percent).or(Some(shot));
        }
        Ok(closest)
    }

    fn take(&mut self, mut framing: Framing, mockup: Option<&Image>) -> Result<Option<Shot>> {
        let layout = self.page.layout()?;
        let (x, y) = layout.scroll;
        let window = Rectangle { x, y, width: framing.viewport.width.into(), height: framing.viewport.height.into() };
        let clip = match (layout.element, &self.spec.selector) {
            (Some(element), _) => whole_pixels(element),
            (None, Some(_)) => return Ok(None),
            (None, None) => Rectangle { height: framing.height as f64, ..window },
        };
        if let (Some(mockup), Some(_)) = (mockup, layout.element) {
            let ratio = (mockup.width as f64 / clip.width).min(mockup.height as f64 / clip.height);
            framing.scale = (ratio.round() as usize).clamp(1, MAX_SCALE);
            self.page.set_window(framing.viewport, framing.scale)?;
        }
        let beyond_window = clip.x < x
            || clip.y < y
            || clip.x + clip.width > x + window.width
            || clip.y + clip.height > y + window.height;
        let png = self.page.capture(clip, beyond_window)?;
        let page = Image::decode(&png).doing(|| "read the screenshot")?.shrunk(framing.scale);
        let mockup = mockup.map_or_else(|| page.clone(), |mockup| mockup.clone().shrunk(framing.scale));

        // An edge that falls inside a pixel is rounded either way.
        let same_size = page.width.abs_diff(mockup.width) <= 1 && page.height.abs_diff(mockup.height) <= 1;
        let mut places = Vec::new();
        if !same_size {
            places
                .push(format!("it is {}x{} and should be {}x{}", page.width, page.height, mockup.width, mockup.height));
        }
        let side = if same_size { usize::min } else { usize::max };
        let (width, height) = (side(page.width, mockup.width), side(page.height, mockup.height));
        let (mut mockup, mut page) = (mockup.resized(width, height), page.resized(width, height));
        for area in layout.masks_in(clip) {
            mockup.paint(area, MASK);
            page.paint(area, MASK);
        }
        if page.bytes.as_chunks().0.iter().all(|pixel| *pixel == MASK) && !self.spec.masks.is_empty() {
            return Err(
                Error::usage("the masks cover the whole picture, so nothing is compared").hint("mask smaller elements")
            );
        }

        let difference = Difference::between(&mockup, &page);
        let percent = (difference.pixels * 100) as f64 / (width * height) as f64;
        let matches = same_size && self.spec.threshold.map_or(difference.patches.is_empty(), |most| percent <= most);
        let mut shot = Shot { png, framing, mockup, page, difference, percent, matches, places };
        if !matches {
            self.describe_patches(&mut shot, clip);
        }
        Ok(Some(shot))
    }

    fn describe_patches(&mut self, shot: &mut Shot, clip: Rectangle) {
        for patch in shot.difference.patches.iter().take(MAX_PLACES) {
            let area = patch.area;
            let mut place =
                format!("{}x{} at x={}, y={}", area.right - area.left, area.bottom - area.top, area.left, area.top);
            let (x, y) = ((area.left + area.right) as f64 / 2.0, (area.top + area.bottom) as f64 / 2.0);
            if let Some(element) = self.page.element_at(clip.x + x, clip.y + y) {
                place += &format!(" ({})", text::clip(&element, 40));
            }
            if let Some([wanted, shown]) = shot.difference.colours(patch, &shot.mockup, &shot.page) {
                place += &format!(" is {} and should be {}", hex(shown), hex(wanted));
            }
            shot.places.push(place);
        }
    }
}

fn whole_pixels(element: Rectangle) -> Rectangle {
    let (x, y) = (element.x.round().max(0.0), element.y.round().max(0.0));
    let (right, bottom) = ((element.x + element.width).round(), (element.y + element.height).round());
    Rectangle { x, y, width: (right - x).max(1.0), height: (bottom - y).max(1.0) }
}

fn hex([red, green, blue]: Colour) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}
