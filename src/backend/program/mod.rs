//! The arithmetic of a group, as a list of kernels that each pass over one chunk of lanes in the cache.

mod compiler;
mod line;
mod narrowing;

use std::rc::Rc;

pub use compiler::compile;

use super::graph::NodeId;
use super::kernels::BLOCK;
use super::kernels::lanes::{self, Binary, Lanes, Resize, Unary};
use super::kernels::requantize::{self, Factor, Factors, Limits, Line};
use super::memory::{Buffer, Grid, Storage};
use crate::diagnostic::Result;

/// The most lanes that an instruction handles at a time.
const CHUNK: usize = 1024;

/// Where an instruction finds lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    /// The results of the group's layer.
    Layer,
    /// The results of an earlier instruction.
    Register(usize),
    Input(usize),
    Table(usize),
    /// A table of one block, which only `Op::Binary` can read.
    Repeated(usize),
}

enum Op {
    /// Of elements of this size.
    Copy(usize),
    Resize(Resize),
    Unary(Unary),
    Binary(Binary),
    LookUp(Rc<[i16; 256]>),
    Scale(Rc<[Factor]>),
    /// With the estimates of the factors.
    Requantize(Rc<[Factor]>, Vec<f32>, Limits),
    Limit(Limits),
    ShiftAndLimit(u32, Limits),
    RoundAndLimit(Limits),
    WidenAlong(Line),
    AddLines([Line; 2], Limits),
}

struct Instruction {
    op: Op,
    /// An operation with one argument has it twice.
    args: [Place; 2],
}

pub struct Program {
    /// Each fills the register of its own number, but the last writes the output.
    instructions: Vec<Instruction>,
    /// Lanes that repeat with the channels, for as many pixels as a chunk has.
    tables: Vec<Buffer>,
    /// Values that the run must put into tables.
    pub late_tables: Vec<(NodeId, usize)>,
    pub inputs: Vec<(NodeId, Grid)>,
    /// The layer, if the group has one, and what its results are.
    pub layer: Option<(NodeId, Storage)>,
    /// What the sums of a convolution must start from: one lane, or one for each channel.
    pub bias: Vec<i32>,
    pub output: Grid,
}

impl Program {
    /// A lone instruction that needs no registers or tables can take any number of lanes.
    fn chunk_lanes(&self) -> usize {
        if self.instructions.len() == 1 && self.tables.is_empty() { CHUNK << 10 } else { CHUNK }
    }

    /// The whole pixels in a chunk of `lanes`, or one if it holds only a part.
    fn pixels_in(&self, lanes: usize) -> usize {
        (lanes / self.output.channels).clamp(1, self.output.pixels())
    }

    /// Adds a table for one lane, or one for each channel. One that `repeats` is a single block.
    fn add_table(&mut self, lanes: &[i32], repeats: bool) -> Result<usize> {
        let count = if repeats { BLOCK } else { self.pixels_in(CHUNK) * self.output.channels };
        self.tables.push(Buffer::zeroed(4 * count)?);
        self.fill_table(self.tables.len() - 1, lanes);
        Ok(self.tables.len() - 1)
    }

    pub fn fill_table(&mut self, table: usize, lanes: &[i32]) {
        let table: &mut [i32] = bytemuck::cast_slice_mut(&mut self.tables[table]);
        let mut filled = lanes.len();
        table[..filled].copy_from_slice(lanes);
        while filled < table.len() {
            let count = filled.min(table.len() - filled);
            table.copy_within(..count, filled);
            filled += count;
        }
    }

    /// For the profile of a group that has no layer.
    pub fn name(&self) -> &'static str {
        let name = |instruction: &Instruction| match instruction.op {
            Op::AddLines(..) => Some("quantized add"),
            Op::RoundAndLimit(_) => Some("quantize"),
            Op::Requantize(..) | Op::Scale(_) => Some("requantize"),
            Op::LookUp(_) => Some("lookup table"),
            _ => None,
        };
        let only_moves = self.instructions.iter().all(|step| matches!(step.op, Op::Copy(_) | Op::Resize(_)));
        self.instructions.iter().find_map(name).unwrap_or(if only_moves { "copy" } else { "elementwise" })
    }

    /// Adds registers until there are enough for this program.
    pub fn provide(&self, registers: &mut Vec<Buffer>) -> Result<()> {
        while registers.len() + 1 < self.instructions.len() {
            registers.push(Buffer::zeroed(4 * CHUNK)?);
        }
        Ok(())
    }
}

/// A run of a program, which takes the pixels in order.
pub struct Sink<'a> {
    program: &'a Program,
    inputs: Vec<&'a [u8]>,
    registers: &'a mut [Buffer],
    output: &'a mut [u8],
    /// A chunk may cross rows only if nothing has a border, and then the tensor counts as one row.
    width: usize,
    /// The image, row and column of the next pixel.
    next: [usize; 3],
}

impl<'a> Sink<'a> {
    pub fn new(
        program: &'a Program,
        inputs: Vec<&'a [u8]>,
        registers: &'a mut [Buffer],
        output: &'a mut [u8],
    ) -> Sink<'a> {
        let bordered =
            program.output.has_border() || program.inputs.iter().any(|(_, grid)| grid.has_border());
        let width = if bordered { program.output.width } else { program.output.pixels() };
        Sink { program, inputs, registers, output, width, next: [0; 3] }
    }

    /// Computes the next `pixels` pixels, whose results from the layer are in `results`.
    pub fn write(&mut self, mut pixels: usize, mut results: &[u8]) {
        let (grid, chunk_lanes) = (&self.program.output, self.program.chunk_lanes());
        let chunk_pixels = self.program.pixels_in(chunk_lanes);
        let size = self.program.layer.map_or(0, |(_, storage)| storage.size());
        while pixels > 0 {
            let count = pixels.min(chunk_pixels).min(self.width - self.next[2]);
            let (mut first, lanes) = (0, count * grid.channels);
            while first < lanes {
                self.chunk(first, chunk_lanes.min(lanes - first), &results[first * size..]);
                first += chunk_lanes;
            }
            (pixels, results) = (pixels - count, &results[lanes * size..]);
            self.next = match self.next {
                [image, y, x] if x + count < self.width => [image, y, x + count],
                [image, y, _] if y + 1 < grid.height => [image, y + 1, 0],
                [image, ..] => [image + 1, 0, 0],
            };
        }
    }

    /// Runs every instruction on `count` lanes, from the channel `first` of the next pixel on.
    fn chunk(&mut self, first: usize, count: usize, results: &[u8]) {
        let (program, [image, y, x]) = (self.program, self.next);
        let start = |grid: &Grid| grid.offset(image, y as isize, x as isize) + first * grid.storage.size();
        for index in 0..program.instructions.len() {
            let Instruction { op, args } = &program.instructions[index];
            let (registers, later) = self.registers.split_at_mut(index);
            macro_rules! read {
                ($place:expr) => {
                    match $place {
                        Place::Layer => results,
                        Place::Register(register) => &registers[register],
                        Place::Input(input) => &self.inputs[input][start(&program.inputs[input].1)..],
                        Place::Table(table) => &program.tables[table][4 * first..],
                        Place::Repeated(table) => &program.tables[table],
                    }
                };
            }
            let (a, b): (&[u8], &[u8]) = (read!(args[0]), read!(args[1]));
            let is_last = index + 1 == program.instructions.len();
            let out = if is_last { &mut self.output[start(&program.output)..] } else { &mut later[0][..] };
            match *op {
                Op::Copy(size) => out[..count * size].copy_from_slice(&a[..count * size]),
                Op::Resize(op) => lanes::resize(op, count, a, out),
                Op::Unary(op) => lanes::unary(op, count, a, out),
                Op::Binary(op) => {
                    let a = Lanes { bytes: a, repeats: matches!(args[0], Place::Repeated(_)) };
                    let b = Lanes { bytes: b, repeats: matches!(args[1], Place::Repeated(_)) };
                    lanes::binary(op, count, a, b, out);
                }
                Op::LookUp(ref table) => lanes::look_up(table, count, a, out),
                Op::Scale(ref each) => requantize::scale(Factors { each, first }, count, a, out),
                Op::Requantize(ref each, ref estimates, limits) => {
                    requantize::requantize(Factors { each, first }, estimates, limits, count, a, out)
                }
                Op::Limit(limits) => requantize::limit(limits, count, a, out),
                Op::ShiftAndLimit(shift, limits) => requantize::shift_and_limit(shift, limits, count, a, out),
                Op::RoundAndLimit(limits) => requantize::round_and_limit(limits, count, a, out),
                Op::WidenAlong(line) => requantize::widen_along(line, count, a, out),
                Op::AddLines(lines, limits) => requantize::add_lines(lines, limits, count, a, b, out),
            }
        }
    }
}
