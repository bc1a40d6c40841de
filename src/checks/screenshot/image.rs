//! Opaque 8-bit RGB images, to and from PNG.

use std::io::{self, Cursor};

/// A full-page design of 1440 by 11,000 at 2x fits.
pub(super) const MAX_PIXELS: usize = 64_000_000;
pub(super) const CHANNELS: usize = 3;

pub(super) type Colour = [u8; CHANNELS];

#[derive(Clone, PartialEq)]
pub struct Image {
    pub width: usize,
    pub height: usize,
    pub bytes: Vec<u8>,
}

/// The right and bottom edges are outside it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Area {
    pub left: usize,
    pub top: usize,
    pub right: usize,
    pub bottom: usize,
}

impl Area {
    pub fn grown(self, by: usize) -> Self {
        Self {
            left: self.left.saturating_sub(by),
            top: self.top.saturating_sub(by),
            right: self.right + by,
            bottom: self.bottom + by,
        }
    }

    pub fn joined(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }
}

impl Image {
    pub fn filled(width: usize, height: usize, shade: u8) -> Self {
        Self { width, height, bytes: vec![shade; width * height * CHANNELS] }
    }

    /// What is transparent is laid on white, as a browser shows it.
    pub fn decode(file: &[u8]) -> io::Result<Self> {
        let invalid = |cause| io::Error::new(io::ErrorKind::InvalidData, format!("it is not a valid PNG ({cause})"));
        let mut decoder = png::Decoder::new(Cursor::new(file));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        let mut reader = decoder.read_info().map_err(invalid)?;
        let (width, height) = (reader.info().width as usize, reader.info().height as usize);
        let Some(size) = reader.output_buffer_size().filter(|_| width.saturating_mul(height) <= MAX_PIXELS) else {
            let limit =
                format!("at {width}x{height} it is over the limit of {} million pixels", MAX_PIXELS / 1_000_000);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, limit));
        };
        let mut samples = vec![0; size];
        let frame = reader.next_frame(&mut samples).map_err(invalid)?;
        let bytes = match frame.color_type.samples() {
            1 => to_colours(&samples, |[grey]| [grey; CHANNELS]),
            2 => to_colours(&samples, |[grey, alpha]| on_white([grey; CHANNELS], alpha)),
            4 => to_colours(&samples, |[red, green, blue, alpha]| on_white([red, green, blue], alpha)),
            _ => samples,
        };
        Ok(Self { width, height, bytes })
    }

    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.width as u32, self.height as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fastest);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.bytes)?;
        writer.finish()?;
        Ok(file)
    }

    pub fn row(&self, y: usize) -> &[u8] {
        &self.bytes[y * self.width * CHANNELS..][..self.width * CHANNELS]
    }

    pub fn row_mut(&mut self, y: usize) -> &mut [u8] {
        &mut self.bytes[y * self.width * CHANNELS..][..self.width * CHANNELS]
    }

    pub fn pixel(&self, x: usize, y: usize) -> Colour {
        self.row(y).as_chunks().0[x]
    }

    /// Whatever part of `area` is inside the image.
    pub fn paint(&mut self, area: Area, colour: Colour) {
        let right = area.right.min(self.width);
        for y in area.top..area.bottom.min(self.height) {
            self.row_mut(y).as_chunks_mut().0[area.left.min(right)..right].fill(colour);
        }
    }

    /// Copies in as much of `other` as fits, with its left edge at `left`.
    pub fn paste(&mut self, other: &Self, left: usize) {
        let length = other.width.min(self.width - left) * CHANNELS;
        for y in 0..other.height.min(self.height) {
            self.row_mut(y)[left * CHANNELS..][..length].copy_from_slice(&other.row(y)[..length]);
        }
    }

    /// Cut, or filled up with white, at the right and the bottom.
    pub fn resized(self, width: usize, height: usize) -> Self {
        if (self.width, self.height) == (width, height) {
            return self;
        }
        let mut resized = Self::filled(width, height, u8::MAX);
        resized.paste(&self, 0);
        resized
    }

    /// Each square of `factor` pixels a side becomes one, of their mean colour.
    pub fn shrunk(self, factor: usize) -> Self {
        if factor == 1 {
            return self;
        }
        let mut shrunk = Self::filled(self.width.div_ceil(factor), self.height.div_ceil(factor), 0);
        let mut sums = vec![0u32; self.width * CHANNELS];
        for y in 0..shrunk.height {
            let rows = y * factor..self.height.min((y + 1) * factor);
            sums.fill(0);
            for row in rows.clone() {
                sums.iter_mut().zip(self.row(row)).for_each(|(sum, byte)| *sum += u32::from(*byte));
            }
            let squares = sums.as_chunks::<CHANNELS>().0.chunks(factor);
            for (pixel, columns) in shrunk.row_mut(y).as_chunks_mut().0.iter_mut().zip(squares) {
                let count = (columns.len() * rows.len()) as u32;
                let mean = |channel: usize| (columns.iter().map(|sums| sums[channel]).sum::<u32>() + count / 2) / count;
                *pixel = [mean(0) as u8, mean(1) as u8, mean(2) as u8];
            }
        }
        shrunk
    }
}

fn to_colours<const SAMPLES: usize>(samples: &[u8], convert: impl Fn([u8; SAMPLES]) -> Colour) -> Vec<u8> {
    samples.as_chunks().0.iter().map(|pixel| convert(*pixel)).collect::<Vec<Colour>>().into_flattened()
}

fn on_white(colour: Colour, alpha: u8) -> Colour {
    if alpha == u8::MAX {
        return colour;
    }
    colour.map(|value| u8::MAX - (u16::from(u8::MAX - value) * u16::from(alpha) / 255) as u8)
}

#[cfg(test)]
mod tests {
    use png::BitDepth::{Eight, One, Sixteen};
    use png::ColorType::{Grayscale, GrayscaleAlpha, Indexed, Rgb, Rgba};

    use super::*;

    #[test]
    fn every_colour_type_is_read_on_white() {
        for (colour_type, depth, data, expected) in [
            (Grayscale, One, &[0b0100_0000][..], [[0; 3], [255; 3]]),
            (Grayscale, Sixteen, &[9, 9, 200, 200], [[9; 3], [200; 3]]),
            (GrayscaleAlpha, Eight, &[9, 255, 0, 0], [[9; 3], [255; 3]]),
            (Indexed, Eight, &[1, 0], [[4, 5, 6], [255; 3]]),
            (Rgb, Eight, &[1, 2, 3, 4, 5, 6], [[1, 2, 3], [4, 5, 6]]),
            (Rgba, Eight, &[1, 2, 3, 255, 0, 0, 255, 128], [[1, 2, 3], [127, 127, 255]]),
        ] {
            let mut file = Vec::new();
            let mut encoder = png::Encoder::new(&mut file, 2, 1);
            encoder.set_color(colour_type);
            encoder.set_depth(depth);
            if colour_type == Indexed {
                encoder.set_palette(&[1, 2, 3, 4, 5, 6][..]);
                encoder.set_trns(&[0][..]);
            }
            encoder.write_header().unwrap().write_image_data(data).unwrap();
            assert_eq!(Image::decode(&file).unwrap().bytes, expected.concat(), "{colour_type:?} {depth:?}");
        }
    }

    #[test]
    fn a_huge_or_broken_file_is_refused() {
        let mut file = Vec::new();
        let mut writer = png::Encoder::new(&mut file, 60_000, 60_000).write_header().unwrap();
        writer.write_chunk(png::chunk::IDAT, &[0; 8]).unwrap();
        drop(writer);
        assert_eq!(Image::decode(&file).err().unwrap().kind(), io::ErrorKind::FileTooLarge);
        let whole = Image::filled(9, 9, 0).encode().unwrap();
        assert_eq!(Image::decode(&whole[..whole.len() / 2]).err().unwrap().kind(), io::ErrorKind::InvalidData);
    }
}
