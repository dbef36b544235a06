"""Writes small.onnx beside it: a seeded classifier, quantized in the QDQ form. Needs `pip install onnx`."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import TensorProto, helper, numpy_helper

random = np.random.default_rng(1)
nodes: list[onnx.NodeProto] = []
weights: list[TensorProto] = []


def constant(name: str, values: ArrayLike, dtype: DTypeLike) -> str:
    weights.append(numpy_helper.from_array(np.asarray(values, dtype), name))
    return name


def node(op: str, name: str, *inputs: str, **attributes: int | list[int]) -> str:
    nodes.append(helper.make_node(op, inputs, [name], name, None, None, None, **attributes))
    return name


def rounded(x: str, scale: float, zero: int) -> str:
    """A quantize and dequantize pair, which says how to hold `x` in int8."""
    parameters = constant(f"{x}_scale", scale, np.float32), constant(f"{x}_zero", zero, np.int8)
    return node(
        "DequantizeLinear", f"{x}_real", node("QuantizeLinear", f"{x}_int8", x, *parameters), *parameters
    )


def learned(name: str, shape: tuple[int, ...], scale: float, dtype: DTypeLike) -> str:
    values = constant(f"{name}_values", random.integers(-127, 128, shape), dtype)
    parameters = constant(f"{name}_scale", scale, np.float32), constant(f"{name}_zero", 0, dtype)
    return node("DequantizeLinear", name, values, *parameters)


def layer(
    op: str, name: str, x: str, scale: float, shape: tuple[int, ...], **attributes: int | list[int]
) -> str:
    """`scale` is that of `x`."""
    weight_scale = 1 / (64 * float(np.prod(shape[1:])) ** 0.5)
    weight = learned(f"{name}_weight", shape, weight_scale, np.int8)
    bias = learned(f"{name}_bias", shape[:1], scale * weight_scale, np.int32)
    return node(op, name, x, weight, bias, **attributes)


x = rounded("image", 1 / 128, 0)
x = rounded(node("Relu", "relu", layer("Conv", "conv", x, 1 / 128, (8, 3, 3, 3), pads=[1] * 4)), 0.01, -128)
x = rounded(node("MaxPool", "pool", x, kernel_shape=[4, 4], strides=[4, 4]), 0.01, -128)
x = rounded(layer("Gemm", "scores", node("Flatten", "features", x), 0.01, (10, 128), transB=1), 0.03, 0)

image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, 16, 16])
scores = helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, 10])
graph = helper.make_graph(nodes, "small", [image], [scores], weights)
model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
onnx.checker.check_model(model, full_check=True)
Path(__file__).with_name("small.onnx").write_bytes(model.SerializeToString())
