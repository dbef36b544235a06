//! Random well-typed programs, made of the shapes of code that passes look for.

use proptest::prelude::Rng;
use proptest::test_runner::TestRng;

use crate::ir::TensorType;
use crate::passes::{Pipeline, Setup};

/// `$a` and `$b` are earlier values. `$t` is the type of `$a`, `$c` its channels and `$s` its shape. `<4, $c>` is a
/// float constant of that shape, and `<4 int8>` one of another dtype. A template that does not type-check is skipped.
const TEMPLATES: &[&str] = &[
    "nn.relu($a)",
    "tanh($a)",
    "erf($a)",
    "exp(clip($a, a_min=-2f, a_max=2f))",
    "clip(clip($a, a_min=-3f, a_max=1f), a_min=0f, a_max=6f)",
    "add($a, $b)",
    "subtract($b, $a)",
    "multiply(sigmoid($b), $a)",
    "add(multiply($a, 1f), zeros_like($a))",
    "add(add($a, 0.5f), multiply(2f, 0.25f))",
    "divide($a, 4f)",
    "divide($a, sqrt(add(abs($b), 1f)))",
    "multiply($a, <$c, 1, 1>)",
    "add($a, <$c, 1, 1>)",
    "nn.bias_add($a, <$c>)",
    "nn.conv2d($a, <4, $c, 3, 3>, padding=[1, 1, 1, 1], channels=4, kernel_size=[3, 3])",
    "nn.conv2d($a, <4, $c, 1, 1>, channels=4, kernel_size=[1, 1])",
    "nn.conv2d($a, <$c, 1, 3, 3>, padding=[1, 1], groups=$c, channels=$c, kernel_size=[3, 3])",
    "nn.relu(nn.bias_add(nn.conv2d($a, <4, $c, 1, 1>, channels=4, kernel_size=[1, 1]), <4>))",
    "nn.relu(nn.batch_norm(nn.conv2d($a, <4, $c, 1, 1>, channels=4, kernel_size=[1, 1]), <4>, <4>, <4>, <4>).0)",
    "nn.conv2d(nn.pad($a, 0f, pad_width=[[0, 0], [0, 0], [1, 1], [1, 1]]), <4, $c, 3, 3>, channels=4, kernel_size=[3, 3])",
    "add(add(nn.conv2d($a, <2, $c, 1, 1>, channels=2, kernel_size=[1, 1]), nn.conv2d($a, <2, $c, 1, 1>, channels=2, kernel_size=[1, 1])), nn.conv2d($a, <2, $c, 1, 1>, channels=2, kernel_size=[1, 1]))",
    "nn.dense($a, <5, $c>, units=5)",
    "add(add(nn.dense($a, <3, $c>, units=3), nn.dense($a, <3, $c>, units=3)), nn.dense($a, <3, $c>, units=3))",
    "nn.max_pool2d($a, pool_size=[3, 3], padding=[1, 1, 1, 1])",
    "nn.avg_pool2d($a, pool_size=[2, 2], strides=[2, 2])",
    "nn.batch_flatten(nn.global_avg_pool2d($a))",
    "nn.softmax($a, axis=1)",
    "nn.dropout($a).0",
    "nn.layer_norm($a, <$c>, <$c>, axis=1)",
    "mean($a, axis=[1], keepdims=True)",
    "concatenate(($a, $b), axis=1)",
    "split($a, indices_or_sections=2, axis=1).1",
    "strided_slice($a, begin=[1], end=[3], strides=[1], axes=[1])",
    "transpose(transpose($a, axes=[0, 2, 3, 1]), axes=[0, 3, 1, 2])",
    "reshape(reshape($a, newshape=[-1]), newshape=[$s])",
    "reshape_like(dyn.reshape($a, shape_of($a, dtype=\"int32\")), $a)",
    "cast(cast($a, dtype=\"float64\"), dtype=\"float32\")",
    "qnn.dequantize(qnn.quantize($a, 0.05f, 3, out_dtype=\"int8\"), 0.05f, 3)",
    "qnn.dequantize(qnn.quantize(nn.relu(nn.conv2d(qnn.dequantize(qnn.quantize($a, 0.03f, 0, out_dtype=\"int8\"), 0.03f, 0), qnn.dequantize(<4, $c, 1, 1 int8>, 0.01f, 0), channels=4, kernel_size=[1, 1])), 0.04f, 0, out_dtype=\"int8\"), 0.04f, 0)",
    "if (%flag) { nn.relu($a) } else { add($a, $b) }",
    "(let %unused = tanh($b); let %kept = abs($a); add(%kept, %kept))",
    "(fn (%p: $t) { add(%p, $b) })($a)",
    "(let %twice = fn (%p: $t) { add(%p, $a) }; %twice(%twice($a)))",
    "@helper($a)",
];

const INPUT: &str = "Tensor[(1, 4, 6, 6), float32]";

struct Draft {
    lines: String,
    values: Vec<(String, TensorType)>,
    constants: usize,
}

fn module(lines: &str, result: &str) -> String {
    let helper = format!("def @helper(%h: {INPUT}, Inline=1) {{ subtract(%h, 1f) }}");
    format!("{helper}\ndef @main(%x: {INPUT}, %flag: bool) {{\n{lines}{result}\n}}\n")
}

fn type_of(lines: &str, value: &str) -> Option<TensorType> {
    let pipeline = Pipeline::load(&module(lines, value), &Setup::default()).ok()?;
    let typed = pipeline.last();
    typed.tensor_type(typed.arena.as_function(typed.module.entry().ok()?)?.body).cloned()
}

pub fn pick<'a, T>(rng: &mut TestRng, items: &'a [T]) -> &'a T {
    &items[rng.next_u32() as usize % items.len()]
}

impl Draft {
    fn try_to_extend(&mut self, rng: &mut TestRng) {
        let (a, ty) = pick(rng, &self.values[self.values.len().saturating_sub(2)..]).clone();
        let sizes: Vec<_> = ty.shape.iter().map(ToString::to_string).collect();
        let operands = pick(rng, TEMPLATES).replace("$a", &a).replace("$b", &pick(rng, &self.values).0);
        let call =
            operands.replace("$t", &ty.to_string()).replace("$c", &sizes[1]).replace("$s", &sizes.join(", "));
        let name = format!("%{}", self.values.len());
        let call = self.with_constants(&call);
        let lines = format!("{}{name} = {call};\n", self.lines);
        if let Some(ty) =
            type_of(&lines, &name).filter(|ty| ty.known_shape().is_some_and(|shape| !shape.contains(&0)))
        {
            self.lines = lines;
            self.values.push((name, ty));
        }
    }

    fn with_constants(&mut self, call: &str) -> String {
        let mut pieces = call.split('<');
        let head = pieces.next().unwrap().to_string();
        pieces.fold(head, |text, piece| {
            let (shape, rest) = piece.split_once('>').unwrap();
            let (shape, dtype) =
                shape.strip_suffix(" int8").map_or((shape, "float32"), |shape| (shape, "int8"));
            self.constants += 1;
            format!(
                "{text}meta[relay.Constant][{}] /* ty=Tensor[({shape}), {dtype}] */{rest}",
                self.constants
            )
        })
    }
}

pub fn random_program(rng: &mut TestRng) -> String {
    let mut draft =
        Draft { lines: String::new(), values: vec![("%x".into(), type_of("", "%x").unwrap())], constants: 0 };
    for _ in 0..2 + rng.next_u32() % 10 {
        draft.try_to_extend(rng);
    }
    let (last, other) = (&draft.values[draft.values.len() - 1].0, &pick(rng, &draft.values).0);
    module(
        &draft.lines,
        &if rng.next_u32().is_multiple_of(3) { format!("({last}, {other})") } else { last.clone() },
    )
}
