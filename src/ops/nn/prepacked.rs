//! Convolutions whose weight TVM's back ends have transformed ahead of time, and those transforms. They appear in
//! dumps after AlterOpLayout, and can be typed and rewritten, but not run.

use super::conv::{ATTRS_2D, ATTRS_3D, packed_relation, with_attr};
use super::window::positive;
use crate::diagnostic::Result;
use crate::ir::{Dim, Type};
use crate::ops::{AttrDef, AttrKind, Class, Fusion, OpDef, TypeCall};

const TILE_SIZE: AttrDef = AttrDef::required("tile_size", AttrKind::Int);

const fn conv(name: &'static str, spatial_rank: usize, summary: &'static str) -> OpDef {
    OpDef::new(name, &["data", "weight"], packed_relation)
        .class(Class::Convolution)
        .spatial(spatial_rank)
        .summary(summary)
        .fusion(Fusion::OutElementwiseFusable)
}

const fn winograd_transform(name: &'static str, spatial_rank: usize) -> OpDef {
    OpDef::new(name, &["weight"], winograd_relation)
        .spatial(spatial_rank)
        .summary("Transforms a weight for a Winograd convolution. It cannot be run.")
        .attrs("relay.attrs.ConvWinogradWeightTransformAttrs", &[TILE_SIZE])
        .fusion(Fusion::OutElementwiseFusable)
}

const WINOGRAD: &str = "A Winograd convolution with a transformed weight. It cannot be run.";

pub static OPS: &[OpDef] = &[
    conv("nn.contrib_conv2d_winograd_without_weight_transform", 2, WINOGRAD)
        .attrs("relay.attrs.Conv2DWinogradAttrs", &with_attr(ATTRS_2D, 0, TILE_SIZE)),
    conv("nn.contrib_conv3d_winograd_without_weight_transform", 3, WINOGRAD).attrs(
        "relay.attrs.Conv3DWinogradAttrs",
        &AttrDef::with_strings_boxed(with_attr(ATTRS_3D, 0, TILE_SIZE), false),
    ),
    winograd_transform("nn.contrib_conv2d_winograd_weight_transform", 2),
    winograd_transform("nn.contrib_conv3d_winograd_weight_transform", 3),
    conv(
        "nn.contrib_conv2d_gemm_without_weight_transform",
        2,
        "A convolution with a weight in tiles. It cannot be run.",
    )
    .attrs("relay.attrs.Conv2DAttrs", ATTRS_2D),
    OpDef::new("nn.contrib_conv2d_gemm_weight_transform", &["weights"], gemm_relation)
        .summary("Cuts an HWIO weight into tiles for a matrix product. It cannot be run.")
        .attrs(
            "relay.attrs.ConvGemmWeightTransformAttrs",
            &[AttrDef::required("tile_N", AttrKind::Int), AttrDef::required("tile_K", AttrKind::Int)],
        )
        .fusion(Fusion::OutElementwiseFusable),
];

fn winograd_relation(call: &TypeCall) -> Result<Type> {
    let weight = call.ranked(0, 2 + call.op.spatial_rank)?;
    let (tile, (channels, kernel)) = (positive(call.attrs, "tile_size")?, weight.shape.split_at(2));
    let mut shape: Vec<_> = kernel.iter().map(|&size| size + (tile - 1)).collect();
    // Only a depth from 3 to 7 is transformed; any other stays, behind the other two axes.
    if let [depth, _, _] = *kernel
        && !depth.known().is_some_and(|depth| (3..8).contains(&depth))
    {
        shape = vec![shape[1], shape[2], depth];
    }
    Ok(Type::tensor(weight.dtype, [&shape, channels].concat()))
}

fn gemm_relation(call: &TypeCall) -> Result<Type> {
    /// The depth is padded to a multiple of this many tiles.
    const UNROLLED: i64 = 4;
    let (weight, n, k) =
        (call.ranked(0, 4)?, positive(call.attrs, "tile_N")?, positive(call.attrs, "tile_K")?);
    let tiles = |size: Dim, tile: i64| (size + (tile - 1)) / tile;
    let depth = tiles(Dim::product(&weight.shape[..3]), UNROLLED * k) * UNROLLED;
    let [rows, columns] = if weight.dtype.is_int() && weight.dtype.bits() == 8 { [n, k] } else { [k, n] };
    Ok(Type::tensor(weight.dtype, [tiles(weight.shape[3], n), depth, rows.into(), columns.into()]))
}
