//! Values and messages of the `nn` and `image` operators.

use proptest::prelude::*;

use crate::ir::{Attrs, Dim, Type, attrs};
use crate::ops::tensor::tests::{check, tensor};
use crate::ops::{self, Layout};
use crate::tensor::{DType, Tensor};

const IMAGE: &str = "float32(1, 1, 3, 3) [1, 2, 3, 4, 5, 6, 7, 8, 9]";
const SQUARE: &str = "float32(1, 1, 2, 2) [1, 2, 3, 4]";
const ROW: &str = "float32(1, 1, 4) [0, 4, 8, 16]";

fn evaluate(op: &str, args: &[&Tensor], attrs: &Attrs) -> Tensor {
    let op = ops::get(op).unwrap();
    let args: Vec<_> = args.iter().map(|&arg| arg.clone().into()).collect();
    op.evaluate(&args, &op.complete_attrs(attrs).unwrap()).unwrap().value.flatten().remove(0)
}

/// Small whole numbers without a short period.
fn pattern(dtype: DType, shape: &[usize]) -> Tensor {
    Tensor::from_int_fn(dtype, shape, |index| (index * index * 7 + index * 3) as i128 % 23 - 11).unwrap()
}

fn convert(tensor: &Tensor, from: &str, to: &str) -> Tensor {
    Layout::parse(from).unwrap().convert(tensor, &Layout::parse(to).unwrap()).unwrap()
}

fn dot(a: &Tensor, b: &Tensor) -> i64 {
    assert_eq!(a.shape(), b.shape());
    a.ints().zip(b.ints()).map(|(a, b)| a * b).sum()
}

#[test]
fn convolutions() {
    check("nn.conv2d", &[IMAGE, SQUARE], attrs![], "float32(1, 1, 2, 2) [37, 47, 67, 77]");
    check("nn.conv2d", &[IMAGE, SQUARE], attrs![dilation = [2, 2]], "float32(1, 1, 1, 1) [64]");
    check(
        "nn.conv2d",
        &[IMAGE, SQUARE],
        attrs![strides = [2, 2], padding = [1, 0, 0, 1]],
        "float32(1, 1, 2, 2) [11, 9, 67, 33]",
    );
    check(
        "nn.conv1d_transpose",
        &["int8(1, 1, 2) [1, 10]", "int8(1, 1, 3) [1, 2, 3]"],
        attrs![strides = [2]],
        "int8(1, 1, 5) [1, 2, 13, 20, 30]",
    );
}

#[test]
fn a_depthwise_weight_may_hold_its_multiplier_in_either_axis() {
    let attrs = attrs![groups = 2, channels = 4, kernel_size = [1, 1]];
    for weight in ["int32(4, 1, 1, 1) [1, 2, 3, 4]", "int32(2, 2, 1, 1) [1, 2, 3, 4]"] {
        check(
            "nn.conv2d",
            &["int32(1, 2, 1, 1) [1, 10]", weight],
            attrs.clone(),
            "int32(1, 4, 1, 1) [1, 2, 30, 40]",
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, ..crate::fuzz::config() })]

    /// `<conv(x), y>` equals `<x, conv_transpose(y)>`, and layouts change nothing.
    #[test]
    fn a_transposed_convolution_is_the_adjoint_in_any_layout(
        groups in 1..3usize, size in 1..4usize, stride in 1..4i64, dilation in 1..3i64, before in 0..3i64,
        (data_layout, kernel_layout) in prop::sample::select(&[("NHWC", "HWIO"), ("NCHW2c", "OIHW2i2o"), ("HWNC", "OHWI")][..]),
    ) {
        let (data, weight) = (pattern(DType::Int32, &[2, 2 * groups, 7, 6]), pattern(DType::Int32, &[4 * groups, 2, size, 2]));
        let attrs = attrs![groups = groups, strides = [stride, 1], dilation = [dilation, 2], padding = [before, 0, 1, 2]];
        let forward = evaluate("nn.conv2d", &[&data, &weight], &attrs);

        let moved = [convert(&data, "NCHW", data_layout), convert(&weight, "OIHW", kernel_layout)];
        let layouts = attrs.with("data_layout", data_layout).with("kernel_layout", kernel_layout).with("out_layout", "NCHW");
        prop_assert_eq!(&evaluate("nn.conv2d", &[&moved[0], &moved[1]], &layouts), &forward);

        let unread = (7 + before + 1 - ((size as i64 - 1) * dilation + 1)) % stride;
        let other = pattern(DType::Int32, forward.shape());
        let back = evaluate("nn.conv2d_transpose", &[&other, &weight], &attrs.with("output_padding", [unread, 0]));
        prop_assert_eq!(dot(&forward, &other), dot(&data, &back));
    }
}

#[test]
fn products_are_exact_and_report_overflow() {
    let large = "int64(1, 2) [3037000499, 1]";
    check("nn.dense", &[large, large], attrs![], "int64(1, 1) [9223372030926249002]");
    let row = "int8(1, 2) [100, 100]";
    check("nn.dense", &[row, row], attrs![out_dtype = "int32"], "int32(1, 1) [20000]");
    check("nn.dense", &[row, row], attrs![], "int8(1, 1) [32]; Overflow { dtype: Int8, exact: 20000 }");
}

#[test]
fn products_span_several_blocks() {
    let (rows, columns) = (pattern(DType::Int32, &[1030, 2]), tensor("int32(2, 2) [1, 0, 0, 1]"));
    assert_eq!(evaluate("nn.dense", &[&rows, &columns], &attrs![]), rows);
    assert_eq!(evaluate("nn.dense", &[&columns, &rows], &attrs![]), rows.transpose(&[1, 0]).unwrap());
}

#[test]
fn matrix_products_transpose_and_broadcast() {
    let (a, b) = ("int32(2, 2) [1, 2, 3, 4]", "int32(2, 1) [1, 10]");
    check("nn.matmul", &[a, b], attrs![], "int32(2, 1) [21, 43]");
    check("nn.matmul", &[a, b], attrs![transpose_a = true], "int32(2, 1) [31, 42]");
    check(
        "nn.batch_matmul",
        &["int32(1, 1, 2) [1, 10]", "int32(2, 2, 1) [1, 2, 3, 4]"],
        attrs![],
        "int32(2, 1, 1) [21, 43]",
    );
    check(
        "nn.contrib_dense_pack",
        &["int32(1, 2) [1, 10]", "int32(1, 2, 2) [1, 2, 3, 4]"],
        attrs![],
        "int32(1, 2) [31, 42]",
    );
}

#[test]
fn conflicts_name_both_shapes() {
    check(
        "nn.dense",
        &["int8(1, 2) [1, 2]", "int8(1, 1) [1]"],
        attrs![],
        "nn.dense: cannot multiply (1, 2) by (1, 1): the axes to sum over have sizes 2 and 1",
    );
    check(
        "nn.conv2d",
        &[IMAGE, "float32(1, 2, 1, 1) [1, 2]"],
        attrs![],
        "nn.conv2d: the weight (1, 2, 1, 1) does not fit the data (1, 1, 3, 3): 1 input channels, 1 output channels, \
         groups=1 and the layout \"OIHW\" call for a weight (1, 1, 1, 1)",
    );
}

#[test]
fn a_weight_gets_its_type_from_the_attributes() {
    let op = ops::get("nn.conv2d").unwrap();
    let attrs =
        attrs![channels = 8, kernel_size = [3, 2], groups = 2, data_layout = "NHWC", kernel_layout = "HWIO"];
    let data = Type::tensor(DType::Float16, [Dim::Any, 5.into(), Dim::Any, 6.into()]);
    let relation = op.relate(&[data, Type::Unknown(0)], &[], &op.complete_attrs(&attrs).unwrap()).unwrap();
    assert_eq!(relation.implied[0].1.to_string(), "Tensor[(3, 2, 3, 8), float16]");
    assert_eq!(relation.result.unwrap().to_string(), "Tensor[(?, 3, ?, 8), float16]");
}

#[test]
fn an_integer_average_sums_in_its_own_dtype() {
    let bright = "uint8(1, 1, 2, 2) [200, 200, 200, 200]";
    check(
        "nn.avg_pool2d",
        &[bright],
        attrs![pool_size = [2, 2]],
        "uint8(1, 1, 1, 1) [8]; Overflow { dtype: UInt8, exact: 800 }",
    );
    check("nn.global_avg_pool2d", &["int32(1, 1, 1, 2) [-3, -4]"], attrs![], "int32(1, 1, 1, 1) [-3]");
}

#[test]
fn pools_count_padding_only_if_asked_and_never_past_it() {
    let window = attrs![pool_size = [4], strides = [3], padding = [1, 0], ceil_mode = true];
    check("nn.avg_pool1d", &[ROW], window.clone(), "float32(1, 1, 2) [4, 12]");
    check("nn.avg_pool1d", &[ROW], window.with("count_include_pad", true), "float32(1, 1, 2) [3, 12]");
    check(
        "nn.max_pool1d",
        &["int8(1, 1, 3) [-5, -1, -7]"],
        attrs![pool_size = [2], dilation = [2], padding = [1]],
        "int8(1, 1, 3) [-1, -5, -1]",
    );
    check("nn.adaptive_avg_pool1d", &[ROW], attrs![output_size = [3]], "float32(1, 1, 3) [2, 6, 12]");
    check(
        "nn.adaptive_max_pool3d",
        &["int8(1, 1, 2, 1, 2) [1, 4, 3, 2]"],
        attrs![output_size = [2, 1, 1]],
        "int8(1, 1, 2, 1, 1) [4, 3]",
    );
}

#[test]
fn normalizations() {
    let (data, gamma, beta) = ("float32(1, 2, 2) [1, 3, 10, 30]", "float32(2) [1, 2]", "float32(2) [0, 5]");
    let exact = attrs![epsilon = 0.0];
    check("nn.instance_norm", &[data, gamma, beta], exact.clone(), "float32(1, 2, 2) [-1, 1, 3, 7]");
    check(
        "nn.group_norm",
        &[data, gamma, beta],
        exact.with("num_groups", 2),
        "float32(1, 2, 2) [-1, 1, 3, 7]",
    );
    check(
        "nn.layer_norm",
        &[data, gamma, beta],
        exact.with("center", false),
        "float32(1, 2, 2) [-1, 2, -1, 2]",
    );
    check("nn.softmax", &["float32(2, 1) [1000, 1000]"], attrs![axis = 0], "float32(2, 1) [0.5, 0.5]");
}

#[test]
fn padding_modes() {
    let (data, widths) = ("int8(3) [1, 2, 3]", [[2, 1]]);
    let pad = |mode, expected| {
        check("nn.pad", &[data, "float32() [9]"], attrs![pad_width = widths, pad_mode = mode], expected)
    };
    pad("constant", "int8(6) [9, 9, 1, 2, 3, 9]");
    pad("edge", "int8(6) [1, 1, 1, 2, 3, 3]");
    pad("reflect", "int8(6) [3, 2, 1, 2, 3, 2]");
    check("nn.mirror_pad", &[data], attrs![pad_width = widths], "int8(6) [2, 1, 1, 2, 3, 3]");
    check("dyn.nn.pad", &[data, "int64(1, 2) [-1, 1]", "int8() [0]"], attrs![], "int8(3) [2, 3, 0]");
    check("nn.fifo_buffer", &["int8(1) [9]", data], attrs![], "int8(3) [2, 3, 9]");
}

#[test]
fn rearrangements_undo_each_other() {
    let image = pattern(DType::Int16, &[2, 4, 6, 3]);
    let blocks = attrs![block_size = 2, layout = "NHWC"];
    assert_eq!(
        evaluate("nn.depth_to_space", &[&evaluate("nn.space_to_depth", &[&image], &blocks)], &blocks),
        image
    );
    let (shape, margins) = (attrs![block_shape = [3, 2]], [[1, 1], [0, 2]]);
    let batches = evaluate("nn.space_to_batch_nd", &[&image], &shape.with("paddings", margins));
    assert_eq!(evaluate("nn.batch_to_space_nd", &[&batches], &shape.with("crops", margins)), image);
    let channels = "int8(1, 8, 1, 1) [0, 1, 2, 3, 4, 5, 6, 7]";
    check(
        "nn.depth_to_space",
        &[channels],
        attrs![block_size = 2],
        "int8(1, 2, 2, 2) [0, 2, 4, 6, 1, 3, 5, 7]",
    );
    check(
        "nn.depth_to_space",
        &[channels],
        attrs![block_size = 2, mode = "CRD"],
        "int8(1, 2, 2, 2) [0, 1, 2, 3, 4, 5, 6, 7]",
    );
}

#[test]
fn resizing() {
    let resize = |size: i64, attrs: Attrs, expected| {
        check("image.resize1d", &[ROW], attrs.with("size", [size]), expected)
    };
    resize(2, attrs![], "float32(1, 1, 2) [2, 12]");
    resize(3, attrs![coordinate_transformation_mode = "align_corners"], "float32(1, 1, 3) [0, 6, 16]");
    resize(
        2,
        attrs![method = "nearest_neighbor", rounding_method = "round_prefer_floor"],
        "float32(1, 1, 2) [0, 8]",
    );
    resize(1, attrs![method = "cubic"], "float32(1, 1, 1) [5.75]");
    check("nn.upsampling", &[SQUARE], attrs![scale_w = 2.0], "float32(1, 1, 2, 4) [1, 1, 2, 2, 3, 3, 4, 4]");
    let crop = attrs![crop_size = [1, 3], extrapolation_value = -1.0];
    check(
        "image.crop_and_resize",
        &[IMAGE, "float32(1, 4) [0, 0.25, 1, 1.25]", "int32(1) [0]"],
        crop,
        "float32(1, 1, 1, 3) [4.5, 5.5, -1]",
    );
}

#[test]
fn sampling() {
    let image = tensor(IMAGE);
    let swap = evaluate(
        "image.affine_grid",
        &[&tensor("float32(1, 2, 3) [0, 1, 0, 1, 0, 0]")],
        &attrs![target_shape = [3, 3]],
    );
    for method in ["nearest", "bilinear", "bicubic"] {
        let sampled = evaluate("image.grid_sample", &[&image, &swap], &attrs![method = method]);
        assert_eq!(sampled, image.transpose(&[0, 1, 3, 2]).unwrap());
    }
    for (mode, value) in [("zeros", "3"), ("border", "6"), ("reflection", "5.5")] {
        let expected = format!("float32(1, 1, 1, 1) [{value}]");
        check(
            "image.grid_sample",
            &[IMAGE, "float32(1, 2, 1, 1) [1.5, 0]"],
            attrs![padding_mode = mode],
            &expected,
        );
    }
    let (offsets, weight) = ("float32(1, 2, 1, 1) [0.5, 1]", "float32(1, 1, 1, 1) [2]");
    check(
        "nn.deformable_conv2d",
        &[IMAGE, offsets, weight],
        attrs![strides = [3, 3]],
        "float32(1, 1, 1, 1) [7]",
    );
    // Halfway between the last pixel and the zeros beyond it.
    let (image, offsets) = ("float32(1, 1, 1, 1) [6]", "float32(1, 2, 1, 1) [0, 0.5]");
    check("nn.deformable_conv2d", &[image, offsets, weight], attrs![], "float32(1, 1, 1, 1) [6]");
}

#[test]
fn a_deformable_convolution_without_offsets_is_a_convolution() {
    let (data, weight) = (pattern(DType::Float32, &[2, 4, 4, 5]), pattern(DType::Float32, &[6, 2, 3, 2]));
    let attrs = attrs![groups = 2, padding = [1, 0]];
    let offsets = Tensor::zeros(DType::Float32, &[2, 24, 4, 4]).unwrap();
    let deformed =
        evaluate("nn.deformable_conv2d", &[&data, &offsets, &weight], &attrs.with("deformable_groups", 2));
    assert_eq!(deformed, evaluate("nn.conv2d", &[&data, &weight], &attrs));
}

#[test]
fn neighbourhoods_and_losses() {
    check(
        "image.dilation2d",
        &[IMAGE, "float32(1, 2, 2) [9, 0, 0, 1]"],
        attrs![],
        "float32(1, 1, 2, 2) [10, 11, 13, 14]",
    );
    check(
        "nn.correlation",
        &[IMAGE, IMAGE],
        attrs![],
        "float32(1, 9, 1, 1) [5, 10, 15, 20, 25, 30, 35, 40, 45]",
    );
    let args = ["float32(3, 2) [-1, -2, -3, -4, -5, -6]", "int32(3) [1, -100, 0]", "float32(2) [1, 3]"];
    check("nn.nll_loss", &args, attrs![reduction = "none"], "float32(3) [6, 0, 5]");
    check("nn.nll_loss", &args, attrs![], "float32() [2.75]");
}

#[test]
fn transformed_weights_have_tvm_s_shapes() {
    let transformed = |op: &str, dtype, shape: &[i64], attrs: Attrs| {
        let weight = Type::tensor(dtype, shape.iter().map(|&size| Dim::Known(size)).collect::<Vec<_>>());
        ops::get(op).unwrap().relate(&[weight], &[], &attrs).unwrap().result.unwrap().to_string()
    };
    assert_eq!(
        transformed(
            "nn.contrib_conv2d_winograd_weight_transform",
            DType::Float32,
            &[16, 8, 3, 3],
            attrs![tile_size = 4]
        ),
        "Tensor[(6, 6, 16, 8), float32]"
    );
    assert_eq!(
        transformed(
            "nn.contrib_conv2d_gemm_weight_transform",
            DType::Int8,
            &[3, 3, 8, 10],
            attrs![tile_N = 4, tile_K = 16]
        ),
        "Tensor[(3, 8, 4, 16), int8]"
    );
}
