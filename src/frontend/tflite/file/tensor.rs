//! A tensor as the file declares it. A constant's bytes stay in the file until they are asked for.

use super::schema::TYPES;
use super::sparse;
use super::table::Table;
use crate::diagnostic::{Result, ensure, error};
use crate::limits::RANK;
use crate::tensor::{DType, Tensor, element_count};

/// A stored integer `q` stands for `(q - zero point) * scale`.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantization {
    /// One, or one for each index of `axis`.
    pub scales: Vec<f32>,
    /// One, unless they differ along `axis`.
    pub zero_points: Vec<i64>,
    pub axis: i64,
}

pub struct Declared<'a> {
    pub name: &'a str,
    pub type_name: &'static str,
    dtype: Option<DType>,
    /// Sizes that are open have the value that they had when the file was written.
    pub shape: Vec<i64>,
    /// `None` where a size is open.
    pub signature: Vec<Option<i64>>,
    pub quantization: Option<Quantization>,
    /// It keeps its value from one run to the next.
    pub is_variable: bool,
    bytes: &'a [u8],
    sparsity: Option<Table<'a>>,
    /// Why its values cannot be used.
    obstacle: Option<&'static str>,
}

impl Quantization {
    pub fn per_tensor(scale: f32, zero_point: i64) -> Quantization {
        Quantization { scales: vec![scale], zero_points: vec![zero_point], axis: -1 }
    }

    pub fn is_per_channel(&self) -> bool {
        self.scales.len() > 1
    }

    fn read(table: Table) -> Result<Option<Quantization>> {
        let (scales, mut zero_points) = (table.list::<f32, f32>(2)?, table.list::<i64, i64>(3)?);
        let (count, given) = (scales.len(), zero_points.len());
        // Old converters give a scale of zero to integers that are not quantized.
        if scales.iter().all(|&scale| scale == 0.0) {
            return Ok(None);
        }
        ensure!(given <= 1 || given == count, "it has {count} scales and {given} zero points");
        ensure!(scales.iter().all(|scale| scale.is_finite()), "it has a scale that is not finite");
        ensure!(
            zero_points.iter().all(|&point| i32::try_from(point).is_ok()),
            "it has a zero point beyond int32"
        );
        if zero_points.windows(2).all(|pair| pair[0] == pair[1]) {
            zero_points.resize(1, 0);
        }
        let axis = if count > 1 { table.get::<i32>(6)?.into() } else { -1 };
        Ok(Some(Quantization { scales, zero_points, axis }))
    }
}

impl<'a> Declared<'a> {
    pub(super) fn read(table: Table<'a>, buffers: &[&'a [u8]]) -> Result<Declared<'a>> {
        let (shape, open) = (table.list::<i32, i64>(0)?, table.list::<i32, i64>(7)?);
        ensure!(shape.len().max(open.len()) <= RANK, "it passes the rank limit of {RANK}");
        let is_open = |axis: usize| shape[axis] < 0 || open.get(axis).is_some_and(|&size| size < 0);
        let signature = (0..shape.len()).map(|axis| (!is_open(axis)).then_some(shape[axis])).collect();
        let code = usize::from(table.get::<u8>(1)?);
        let (type_name, dtype) = TYPES.get(code).copied().unwrap_or(("unknown", None));
        let bytes = match table.get::<u32>(2)? as usize {
            0 => &[][..],
            buffer => *buffers.get(buffer).ok_or_else(|| error!("its buffer {buffer} does not exist"))?,
        };
        let quantization = table.table(4)?.filter(|_| dtype.is_some_and(DType::is_int));
        let obstacle = match quantization.map(|table| table.get::<u8>(4)).transpose()? {
            Some(1..) => Some("it is quantized in blocks or in a custom way, which is not supported"),
            _ if table.get::<u32>(10)? != 0 => Some("its values are in another file, which is not supported"),
            _ => None,
        };
        Ok(Declared {
            name: table.get(3)?,
            type_name,
            dtype,
            shape: shape.iter().map(|&size| if size < 0 { 1 } else { size }).collect(),
            signature,
            quantization: quantization.map(Quantization::read).transpose()?.flatten(),
            is_variable: table.get::<u8>(5)? != 0,
            bytes,
            sparsity: table.table(6)?,
            obstacle,
        })
    }

    pub fn dtype(&self) -> Result<DType> {
        self.dtype.ok_or_else(|| error!("`{}` is of type {}, which Relay lacks", self.name, self.type_name))
    }

    pub fn is_constant(&self) -> bool {
        !self.bytes.is_empty()
            || self.sparsity.is_some()
            || self.obstacle.is_some()
            || self.shape.contains(&0)
    }

    /// A copy of a constant's values.
    pub fn values(&self) -> Result<Tensor> {
        let dtype = self.dtype()?;
        self.decode(dtype).map_err(|cause| cause.about(format_args!("the constant `{}`", self.name)))
    }

    fn decode(&self, dtype: DType) -> Result<Tensor> {
        ensure!(self.obstacle.is_none(), "{}", self.obstacle.unwrap_or_default());
        let shape: Vec<_> = self.shape.iter().map(|&size| size as usize).collect();
        let Some(sparsity) = self.sparsity else { return self.unpack(dtype, &shape) };
        element_count(&shape, dtype.size())?;
        let positions = sparse::positions(sparsity, &shape)?;
        let (stored, width) = (self.unpack(dtype, &[positions.len()])?, dtype.size());
        Tensor::build::<u8>(dtype, &shape, |dense| {
            for (position, value) in positions.iter().zip(stored.bytes().chunks_exact(width)) {
                dense[position * width..][..width].copy_from_slice(value);
            }
        })
    }

    fn unpack(&self, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        if self.type_name != "int4" {
            return Tensor::from_bytes(dtype, shape, self.bytes);
        }
        let (needed, given) = (element_count(shape, 1)?.div_ceil(2), self.bytes.len());
        ensure!(needed == given, "its values take {needed} bytes, but the data has {given}");
        // The low half of a byte comes first.
        let nibble = |index: usize| (self.bytes[index / 2] as i8) << (4 * (1 - index % 2)) >> 4;
        Tensor::from_int_fn(dtype, shape, |index| nibble(index).into())
    }
}
