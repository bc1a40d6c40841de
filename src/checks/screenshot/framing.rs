//! The window sizes and scales that a mockup may have been made for.

use crate::config::{Screenshot, Viewport};

const DEFAULT_VIEWPORT: Viewport = Viewport { width: 1280, height: 720 };
pub(super) const MAX_SCALE: usize = 3;
/// In CSS pixels.
const PHONE_WIDTHS: std::ops::RangeInclusive<usize> = 320..=480;
/// A wider mockup is more likely an export at 2x.
const WIDEST_COMMON_SCREEN: usize = 2048;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Framing {
    pub viewport: Viewport,
    /// The mockup's pixels to one CSS pixel. With a selector, the element's width tells.
    pub scale: usize,
    /// In CSS pixels. A design of the whole page is taller than the window.
    pub height: usize,
}

impl Framing {
    /// For an element, and for a mockup that is yet to be made.
    pub fn plain(spec: &Screenshot) -> Self {
        let viewport = spec.viewport.unwrap_or(DEFAULT_VIEWPORT);
        Self { viewport, scale: 1, height: viewport.height as usize }
    }

    /// The likeliest first. None if the mockup does not fit the `viewport`.
    pub fn candidates(spec: &Screenshot, width: usize, height: usize) -> Vec<Self> {
        if spec.selector.is_some() {
            return vec![Self::plain(spec)];
        }
        let scales = if width > WIDEST_COMMON_SCREEN { [2, 1, MAX_SCALE] } else { [1, 2, MAX_SCALE] };
        let framing = |scale: usize| {
            let (css_width, height) = (width / scale, height.div_ceil(scale));
            let fits = match spec.viewport {
                Some(viewport) => css_width == viewport.width as usize && height >= viewport.height as usize,
                None => scale < MAX_SCALE || PHONE_WIDTHS.contains(&css_width),
            };
            let viewport = spec.viewport.unwrap_or(Viewport { width: css_width as u32, height: height as u32 });
            (fits && width.is_multiple_of(scale)).then_some(Self { viewport, scale, height })
        };
        scales.into_iter().filter_map(framing).collect()
    }
}
