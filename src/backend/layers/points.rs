//! The weights of a Winograd layer: nine taps for each pair of channels, and the points that they turn into.

use super::Conv;
use super::filters::Packer;
use crate::backend::graph::Range;
use crate::backend::kernels::SLACK;
use crate::backend::kernels::copy::steps_of_3x3;
use crate::backend::kernels::lanes::{Resize, resize};
use crate::backend::kernels::matmul::{PANEL, STEP};
use crate::backend::kernels::winograd::{Scheme, Spacing, Stage, Sweep, transform};
use crate::backend::memory::{Buffer, checked_bytes};
use crate::diagnostic::Result;
use crate::tensor::DType;

/// A panel's taps lie in chunks, each with so many bytes of every tap. One chunk's transform stays in the
/// first-level cache.
const CHUNK: usize = 16 * STEP;

const WIDENED_BYTES: usize = 9 * CHUNK + SLACK;

/// A chunk as `i16`, and after the transform of its three rows into at most six points each.
const WORK_BYTES: usize = WIDENED_BYTES + 3 * 6 * CHUNK;

/// Takes a point, some panels, and their weights at that point.
type Multiply<'a> = dyn FnMut(usize, std::ops::Range<usize>, &[u8]) + 'a;

pub struct Weights {
    schemes: [Scheme; 2],
    panels: usize,
    /// Of one tap or one point of a panel, as `i16`.
    tap_bytes: usize,
    form: Form,
    bytes: Buffer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// For each point, all panels.
    Points,
    /// For each panel, its taps.
    Taps,
    /// The same as `i8`.
    NarrowTaps,
}

impl Weights {
    /// Also gives what the sums of each channel start from. With `keep_taps`, each run makes the points anew.
    pub fn pack(
        conv: &Conv,
        inputs: usize,
        schemes: [Scheme; 2],
        keep_taps: bool,
        packer: &mut Packer,
    ) -> Result<(Weights, Vec<u8>)> {
        let (panels, tap_bytes) = (conv.channels / PANEL, checked_bytes(&[inputs / 2, STEP])?);
        let weights = Weights { schemes, panels, tap_bytes, form: Form::Points, bytes: Buffer::default() };
        let (form, panel_bytes) = match keep_taps {
            false => (Form::Points, checked_bytes(&[weights.points(), STEP + tap_bytes])?),
            true if conv.weight_range.is_within(Range::of(DType::Int8)) => {
                (Form::NarrowTaps, 9 * tap_bytes / 2)
            }
            true => (Form::Taps, 9 * tap_bytes),
        };
        let mut bytes = Buffer::zeroed(checked_bytes(&[panels, panel_bytes])?)?;
        let (mut filters, mut taps) = (Buffer::zeroed(9 * tap_bytes)?, Buffer::zeroed(9 * tap_bytes)?);
        let (mut work, mut starts) = (Buffer::zeroed(WORK_BYTES)?, Vec::new());
        for panel in 0..panels {
            for lane in 0..PANEL {
                let (start, filter) = packer.filter(panel * PANEL + lane);
                starts.extend(start);
                for (at, len) in chunks(tap_bytes) {
                    let piece = &filter[9 * at / PANEL..][..9 * len / PANEL];
                    filters[9 * at + lane * piece.len()..][..piece.len()].copy_from_slice(piece);
                }
            }
            for (at, len) in chunks(tap_bytes) {
                steps_of_3x3(len / STEP, &filters[9 * at..], &mut taps[9 * at..]);
            }
            match form {
                Form::Points => {
                    let points = &mut bytes[panel * (STEP + tap_bytes)..];
                    weights.expand(&taps, &mut work, points, panels * (STEP + tap_bytes));
                }
                Form::Taps => {
                    bytes[panel * panel_bytes..][..panel_bytes].copy_from_slice(&taps[..panel_bytes])
                }
                Form::NarrowTaps => {
                    resize(Resize::I16ToByte, panel_bytes, &taps, &mut bytes[panel * panel_bytes..])
                }
            }
        }
        Ok((Weights { form, bytes, ..weights }, starts))
    }

    fn points(&self) -> usize {
        self.schemes.iter().map(|scheme| scheme.facts().points).product()
    }

    pub fn scratch_bytes(&self) -> usize {
        if self.form == Form::Points { 0 } else { WORK_BYTES + self.points() * (STEP + self.tap_bytes) }
    }

    /// Calls `multiply` until it has seen every point of every panel.
    pub fn for_each(&self, scratch: &mut [u8], multiply: &mut Multiply) {
        let point_bytes = STEP + self.tap_bytes;
        if self.form == Form::Points {
            for point in 0..self.points() {
                multiply(point, 0..self.panels, &self.bytes[point * self.panels * point_bytes..]);
            }
            return;
        }
        let (work, points) = scratch.split_at_mut(WORK_BYTES);
        // The first step holds what the sums start from.
        (0..self.points()).for_each(|point| points[point * point_bytes..][..STEP].fill(0));
        let panel_bytes = 9 * self.tap_bytes / if self.form == Form::NarrowTaps { 2 } else { 1 };
        for panel in 0..self.panels {
            self.expand(&self.bytes[panel * panel_bytes..], work, points, point_bytes);
            for point in 0..self.points() {
                multiply(point, panel..panel + 1, &points[point * point_bytes..]);
            }
        }
    }

    /// From the taps of a panel to its points, which are `point_bytes` apart.
    fn expand(&self, taps: &[u8], work: &mut [u8], points: &mut [u8], point_bytes: usize) {
        let ((widened, halfway), across) = (work.split_at_mut(WIDENED_BYTES), self.schemes[1].facts().points);
        for (at, bytes) in chunks(self.tap_bytes) {
            let chunk = if self.form == Form::NarrowTaps {
                resize(Resize::I8ToI16, 9 * bytes / 2, &taps[9 * at / 2..], widened);
                &*widened
            } else {
                &taps[9 * at..]
            };
            let rows = Sweep {
                from: Spacing { point: bytes, run: 3 * bytes },
                to: Spacing { point: bytes, run: across * bytes },
                runs: 3,
                bytes,
            };
            transform(self.schemes[1], Stage::Weights, &rows, chunk, halfway);
            let columns = Sweep {
                from: Spacing { point: across * bytes, run: bytes },
                to: Spacing { point: across * point_bytes, run: point_bytes },
                runs: across,
                bytes,
            };
            transform(self.schemes[0], Stage::Weights, &columns, halfway, &mut points[STEP + at..]);
        }
    }
}

/// Where each chunk starts within a tap, and its length.
fn chunks(tap_bytes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..tap_bytes).step_by(CHUNK).map(move |at| (at, CHUNK.min(tap_bytes - at)))
}
