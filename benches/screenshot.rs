//! Times the comparison of two 1920x1080 screenshots: `cargo bench --bench screenshot [-- MOCKUP.png PAGE.png]`.

use std::hint::black_box;
use std::time::Instant;

use donegate::checks::screenshot::{Area, Difference, Image};

const RUNS: usize = 21;

fn main() {
    let files: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    println!("{:<24}{:>8}{:>9}{:>14}  (median ms)", "page", "decode", "compare", "side by side");
    if let [mockup, page] = &files[..] {
        return measure(page, &std::fs::read(mockup).unwrap(), &std::fs::read(page).unwrap());
    }
    let mockup = page_of_words(1, [255; 3]);
    let mut wrong_button = mockup.clone();
    wrong_button.paint(Area { left: 900, top: 500, right: 940, bottom: 520 }, [200, 30, 30]);
    for (name, page) in [
        ("the same", &mockup),
        ("one button differs", &wrong_button),
        ("every pixel differs", &page_of_words(2, [90; 3])),
    ] {
        measure(name, &mockup.encode().unwrap(), &page.encode().unwrap());
    }
}

/// Lines of thin strokes, like a page full of text.
fn page_of_words(seed: u64, background: [u8; 3]) -> Image {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut image = Image::filled(1920, 1080, 0);
    image.paint(Area { left: 0, top: 0, right: 1920, bottom: 1080 }, background);
    for top in (20..1060).step_by(24) {
        for left in (200..1720).step_by(5) {
            let stroke = Area { left, top: top + random.usize(..5), right: left + random.usize(..3), bottom: top + 12 };
            image.paint(stroke, [random.u8(20..160); 3]);
        }
    }
    image
}

fn measure(name: &str, mockup_file: &[u8], page_file: &[u8]) {
    let (decode, [mockup, page]) = median(|| [mockup_file, page_file].map(|file| Image::decode(file).unwrap()));
    let (compare, difference) = median(|| Difference::between(&mockup, &page));
    let (draw, _) = median(|| difference.side_by_side(&mockup, &page).encode().unwrap());
    println!("{name:<24}{decode:>8.1}{compare:>9.1}{draw:>14.1}");
}

fn median<T>(work: impl Fn() -> T) -> (f64, T) {
    let time = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64() * 1000.0
    };
    let mut times: Vec<f64> = (0..RUNS).map(time).collect();
    times.sort_by(f64::total_cmp);
    (times[RUNS / 2], work())
}
