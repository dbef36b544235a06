//! The types and sizes that are likely for a node, from what the calls near it show.

use crate::ir::{AttrValue, Dim, TensorType, Type};
use crate::tensor::DType;

const COMMON_DTYPES: [DType; 6] =
    [DType::Float32, DType::Int32, DType::Int64, DType::Int8, DType::UInt8, DType::Bool];

/// Each list has the nearest call first.
#[derive(Default)]
pub struct Clues {
    /// The types that the calls should give.
    pub results: Vec<TensorType>,
    /// The types of their other operands.
    pub operands: Vec<TensorType>,
    /// The numbers in their attributes.
    pub numbers: Vec<i64>,
}

impl Clues {
    pub fn dtypes(&self) -> impl Iterator<Item = DType> {
        let seen = self.results.first().into_iter().chain(&self.operands).map(|ty| ty.dtype);
        distinct(seen.chain(COMMON_DTYPES))
    }

    /// An input is most often like the result of its user, and a constant small.
    pub fn likely_types(&self, is_constant: bool) -> impl Iterator<Item = TensorType> {
        // The last is that of a shape.
        let rank = self.results.first().map_or(1, |result| result.rank() as i64);
        let small = vec![Vec::new(), vec![Dim::Known(1)], vec![Dim::Known(rank)]];
        let seen: Vec<_> = self.results.iter().chain(&self.operands).map(|ty| ty.shape.to_vec()).collect();
        let shapes = distinct(if is_constant { [small, seen] } else { [seen, small] }.into_iter().flatten());
        shapes.flat_map(|shape| self.dtypes().map(move |dtype| TensorType::new(dtype, &*shape)))
    }

    /// What `concatenate` or `stack` could make the result of.
    pub fn likely_tuples(&self) -> Vec<Type> {
        const MOST_FIELDS: usize = 4;
        let Some(result) = self.results.first() else { return Vec::new() };
        let ranks = [result.rank(), result.rank().saturating_sub(1)];
        let fields =
            [result.clone().into()].into_iter().chain(ranks.map(|rank| open_sizes(result.dtype, rank)));
        fields
            .flat_map(|field| {
                (1..=MOST_FIELDS).map(move |count| Type::Tuple(vec![field.clone(); count].into()))
            })
            .collect()
    }

    /// First what strides, windows and padding would turn into the result's size on this axis.
    pub fn sizes(&self, axis: usize) -> impl Iterator<Item = i64> {
        const STRIDES: [i64; 6] = [1, 2, 3, 4, 8, 16];
        const WIDEST_WINDOW: i64 = 11;
        let result = self.results.first().and_then(|result| result.shape.get(axis)?.known());
        let related = result.into_iter().flat_map(|size| {
            let scaled = STRIDES.map(|stride| size.saturating_mul(stride));
            let windows =
                (1..=WIDEST_WINDOW).flat_map(move |extra| scaled.map(|size| size.saturating_add(extra)));
            let shrunk = STRIDES
                .map(|stride| size / stride)
                .into_iter()
                .chain((1..=WIDEST_WINDOW).map(move |pad| size - pad));
            scaled.into_iter().chain(windows).chain(shrunk)
        });
        let shapes = self.results.iter().chain(&self.operands).map(|ty| &ty.shape);
        let seen = shapes
            .flat_map(|shape| shape.iter().copied().chain([Dim::product(shape)]))
            .filter_map(Dim::known);
        distinct(related.chain([1]).chain(seen).chain(self.numbers.iter().copied()).filter(|&size| size > 0))
    }
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> std::vec::IntoIter<T> {
    const MOST: usize = 200;
    let mut kept = Vec::new();
    for item in items {
        if kept.len() < MOST && !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept.into_iter()
}

/// The numbers in an attribute, and their product, which is the size of a `newshape`.
pub fn numbers_in(value: &AttrValue) -> Vec<i64> {
    let mut numbers = value.as_ints().or_else(|| Some(vec![value.as_int()?])).unwrap_or_default();
    numbers
        .push(numbers.iter().fold(1, |product: i64, number| product.saturating_mul(number.saturating_abs())));
    numbers
}

pub fn open_sizes(dtype: DType, rank: usize) -> Type {
    Type::tensor(dtype, vec![Dim::Any; rank])
}
