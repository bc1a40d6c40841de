//! Where two images of one size differ, anti-aliasing aside.
//!
//! Smoothing only ever mixes the colours on the two sides of an edge. So a pixel differs when it
//! lies outside the range of colours around the same place in the other image. All loops run over
//! whole rows of bytes, which the compiler turns into vector instructions.

use super::image::{Area, CHANNELS, Colour, Image};

/// Per channel, of 255: what colour profiles and dithering do to a flat area.
const FLAT_TOLERANCE: u8 = 10;
/// Differing pixels are gathered in squares of this side.
const CELL: usize = 8;
/// A square with fewer is noise.
const MIN_CELL_PIXELS: usize = 3;
/// A patch with fewer is not seen.
const MIN_PATCH_PIXELS: usize = 12;

const GAP: usize = 16;
/// Models refuse an image with a longer side.
const MAX_SIDE: usize = 8000;
const HIGHLIGHT: Colour = [255, 0, 96];

pub struct Difference {
    /// For each pixel, whether it differs.
    flags: Vec<bool>,
    pub pixels: usize,
    /// Those that a person would see, the largest first.
    pub patches: Vec<Patch>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Patch {
    pub area: Area,
    pub pixels: usize,
}

impl Patch {
    fn joined(self, other: Self) -> Self {
        Self { area: self.area.joined(other.area), pixels: self.pixels + other.pixels }
    }
}

impl Difference {
    pub fn between(mockup: &Image, page: &Image) -> Self {
        let (width, height) = (mockup.width, mockup.height);
        let mut flags = vec![false; width * height];
        let (mut around_mockup, mut around_page) = (Surroundings::new(width), Surroundings::new(width));
        let mut excess = vec![0u8; width * CHANNELS];
        let columns = width.div_ceil(CELL);
        let mut cells: Vec<Option<Patch>> = vec![None; columns * height.div_ceil(CELL)];
        for y in (0..height).filter(|y| mockup.row(*y) != page.row(*y)) {
            around_mockup.read(mockup, y);
            around_page.read(page, y);
            measure_excess(&mut excess, [mockup.row(y), page.row(y)], [&around_mockup, &around_page]);
            let squares = excess.chunks(CELL * CHANNELS).zip(flags[y * width..][..width].chunks_mut(CELL));
            for (column, (excess, flags)) in squares.enumerate() {
                if excess.iter().fold(0, |any, byte| any | byte) != 0 {
                    let found = flag_run(excess, flags, column * CELL, y);
                    let cell = &mut cells[y / CELL * columns + column];
                    *cell = Some(cell.map_or(found, |cell| cell.joined(found)));
                }
            }
        }
        let pixels = cells.iter().flatten().map(|cell| cell.pixels).sum();
        Self { flags, pixels, patches: gather(cells, columns) }
    }

    /// The commonest pair of the mockup's colour and the page's among a patch's differing pixels.
    pub fn colours(&self, patch: &Patch, mockup: &Image, page: &Image) -> Option<[Colour; 2]> {
        let Area { left, top, right, bottom } = patch.area;
        let rows = (top..bottom).step_by(1 + (bottom - top) / 64);
        let places = rows.flat_map(|y| (left..right).step_by(1 + (right - left) / 64).map(move |x| (x, y)));
        let differing = places.filter(|(x, y)| self.flags[y * mockup.width + x]);
        let mut pairs: Vec<[Colour; 2]> = differing.map(|(x, y)| [mockup.pixel(x, y), page.pixel(x, y)]).collect();
        pairs.sort_unstable();
        pairs.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map(|run| run[0])
    }

    /// The mockup, the page and, if they differ, a faded page with the differences marked.
    pub fn side_by_side(&self, mockup: &Image, page: &Image) -> Image {
        let step = mockup.width + GAP;
        let panels = if self.pixels == 0 { 2 } else { 3 };
        let mut sheet = Image::filled(panels * step - GAP, mockup.height, 64);
        sheet.paste(mockup, 0);
        sheet.paste(page, step);
        if self.pixels > 0 {
            for (y, flags) in self.flags.chunks(page.width).enumerate() {
                let row = &mut sheet.row_mut(y)[2 * step * CHANNELS..];
                row.iter_mut().zip(page.row(y)).for_each(|(faded, byte)| *faded = 192 + byte / 4);
                let marked = row.as_chunks_mut().0.iter_mut().zip(flags).filter(|(_, differs)| **differs);
                marked.for_each(|(pixel, _)| *pixel = HIGHLIGHT);
            }
        }
        for patch in self.patches.iter().take(20) {
            let Area { left, top, right, bottom } = patch.area.grown(8);
            let frame = Area { left: left + 2 * step, top, right: right + 2 * step, bottom };
            for side in [
                Area { bottom: top + 2, ..frame },
                Area { top: bottom - 2, ..frame },
                Area { right: frame.left + 2, ..frame },
                Area { left: frame.right - 2, ..frame },
            ] {
                sheet.paint(side, HIGHLIGHT);
            }
        }
        let factor = sheet.width.max(sheet.height).div_ceil(MAX_SIDE);
        sheet.shrunk(factor)
    }
}

/// For each byte of a row, the least and the greatest value of its channel in the 3x3 pixels around it.
struct Surroundings {
    least: Vec<u8>,
    greatest: Vec<u8>,
    /// The extremes of three rows, with a pixel more at each end.
    columns: Vec<u8>,
}

impl Surroundings {
    fn new(width: usize) -> Self {
        let length = width * CHANNELS;
        Self { least: vec![0; length], greatest: vec![0; length], columns: vec![0; length + 2 * CHANNELS] }
    }

    fn read(&mut self, image: &Image, y: usize) {
        let rows = [y.saturating_sub(1), y, (y + 1).min(image.height - 1)].map(|y| image.row(y));
        Self::extremes(&mut self.least, &mut self.columns, rows, u8::min);
        Self::extremes(&mut self.greatest, &mut self.columns, rows, u8::max);
    }

    fn extremes(into: &mut [u8], columns: &mut [u8], rows: [&[u8]; 3], pick: impl Fn(u8, u8) -> u8) {
        let of_three = |into: &mut [u8], [a, b, c]: [&[u8]; 3]| {
            into.iter_mut().zip(a).zip(b).zip(c).for_each(|(((into, a), b), c)| *into = pick(pick(*a, *b), *c));
        };
        let length = into.len();
        of_three(&mut columns[CHANNELS..], rows);
        columns.copy_within(CHANNELS..2 * CHANNELS, 0);
        columns.copy_within(length..length + CHANNELS, length + CHANNELS);
        of_three(into, [columns, &columns[CHANNELS..], &columns[2 * CHANNELS..]]);
    }
}

/// How far each byte of either row is outside what the other image's surroundings allow.
fn measure_excess(excess: &mut [u8], rows: [&[u8]; 2], around: [&Surroundings; 2]) {
    let length = excess.len();
    let [a, b] = rows.map(|row| &row[..length]);
    let [least_a, least_b] = around.map(|around| &around.least[..length]);
    let [greatest_a, greatest_b] = around.map(|around| &around.greatest[..length]);
    let outside = |value: u8, least: u8, greatest: u8| least.saturating_sub(value) | value.saturating_sub(greatest);
    for at in 0..length {
        let distance = outside(a[at], least_b[at], greatest_b[at]).max(outside(b[at], least_a[at], greatest_a[at]));
        // A thin stroke that falls between two pixels is half as dark. That needs an edge in both images.
        let contrast = greatest_a[at].wrapping_sub(least_a[at]).min(greatest_b[at].wrapping_sub(least_b[at]));
        excess[at] = distance.saturating_sub(FLAT_TOLERANCE.saturating_add(contrast / 2));
    }
}

/// Flags the differing pixels of one row of a square, of which there is at least one.
fn flag_run(excess: &[u8], flags: &mut [bool], left: usize, y: usize) -> Patch {
    let mut bits = 0u32;
    for (x, (flag, [red, green, blue])) in flags.iter_mut().zip(excess.as_chunks().0).enumerate() {
        *flag = red | green | blue != 0;
        bits |= u32::from(*flag) << x;
    }
    let (first, end) = (bits.trailing_zeros() as usize, (u32::BITS - bits.leading_zeros()) as usize);
    Patch {
        area: Area { left: left + first, top: y, right: left + end, bottom: y + 1 },
        pixels: bits.count_ones() as usize,
    }
}

/// Joins squares that touch.
fn gather(mut cells: Vec<Option<Patch>>, columns: usize) -> Vec<Patch> {
    let rows = cells.len() / columns;
    let mut take = |at: usize| cells[at].take().filter(|cell| cell.pixels >= MIN_CELL_PIXELS);
    let mut patches = Vec::new();
    for start in 0..rows * columns {
        let Some(mut patch) = take(start) else { continue };
        let mut frontier = vec![(start % columns, start / columns)];
        while let Some((column, row)) = frontier.pop() {
            for y in row.saturating_sub(1)..rows.min(row + 2) {
                for x in column.saturating_sub(1)..columns.min(column + 2) {
                    if let Some(cell) = take(y * columns + x) {
                        patch = patch.joined(cell);
                        frontier.push((x, y));
                    }
                }
            }
        }
        patches.extend((patch.pixels >= MIN_PATCH_PIXELS).then_some(patch));
    }
    patches.sort_by_key(|patch| std::cmp::Reverse(patch.pixels));
    patches
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUTTON: Area = Area { left: 30, top: 20, right: 42, bottom: 28 };
    const BLUE: Colour = [37, 99, 235];

    fn page(area: Area, colour: Colour) -> Image {
        let mut image = Image::filled(101, 60, 255);
        image.paint(area, colour);
        image
    }

    #[test]
    fn a_small_button_of_a_near_colour_is_found() {
        let (mockup, page) = (page(BUTTON, BLUE), page(BUTTON, [59, 130, 246]));
        let difference = Difference::between(&mockup, &page);
        let [patch] = difference.patches[..] else { panic!("{:?}", difference.patches) };
        assert_eq!(patch.area.grown(1).joined(BUTTON), patch.area.grown(1));
        assert_eq!(difference.colours(&patch, &mockup, &page), Some([BLUE, [59, 130, 246]]));
    }

    #[test]
    fn smoothed_edges_and_faint_noise_are_not_differences() {
        let mut smoothed = page(BUTTON.grown(1), [146, 177, 245]);
        smoothed.paint(BUTTON, BLUE);
        let mut random = fastrand::Rng::with_seed(6);
        smoothed.bytes.iter_mut().for_each(|byte| *byte -= random.u8(..4));
        assert_eq!(Difference::between(&page(BUTTON, BLUE), &smoothed).pixels, 0);
    }

    #[test]
    fn a_missing_hairline_is_found() {
        let line = Area { left: 0, top: 59, right: 101, bottom: 60 };
        let difference = Difference::between(&page(line, [221; 3]), &page(line, [255; 3]));
        assert_eq!(difference.patches, [Patch { area: line, pixels: 101 }]);
    }

    #[test]
    fn images_of_any_size_compare_the_same_both_ways() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..200 {
            let (width, height) = (random.usize(1..20), random.usize(1..20));
            let [mut a, b] = [Image::filled(width, height, 0), Image::filled(width, height, random.u8(..))];
            random.fill(&mut a.bytes);
            let difference = Difference::between(&a, &b);
            assert_eq!(difference.patches, Difference::between(&b, &a).patches);
            assert_eq!(difference.side_by_side(&a, &b).height, height);
        }
    }
}
