//! The converters: a file per family, each with a table.

mod activation;
mod aten;
mod attention;
mod control;
mod conv;
mod create;
mod detect;
mod elementwise;
mod gather;
mod linear_quant;
mod matmul;
mod norm;
mod pool;
mod quant_layers;
mod random;
mod recurrent;
mod reduce;
mod resample;
mod resize;
mod sequence;
mod shape;
mod slice;
mod sort;
mod training;
mod window;

use super::file::proto;
use super::node::Converter;

const MICROSOFT: &str = "com.microsoft";

pub struct Family {
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the table of operators"))]
    pub title: &'static str,
    pub domain: &'static str,
    pub converters: &'static [Converter],
}

const fn family(title: &'static str, domain: &'static str, converters: &'static [Converter]) -> Family {
    Family { title, domain, converters }
}

pub static FAMILIES: &[Family] = &[
    family("Elementwise", "", elementwise::OPS),
    family("Activations", "", activation::OPS),
    family("Activations", MICROSOFT, activation::MICROSOFT),
    family("Reductions", "", reduce::OPS),
    family("Constants", "", create::OPS),
    family("Shapes", "", shape::OPS),
    family("Slices and padding", "", slice::OPS),
    family("Gathering and scattering", "", gather::OPS),
    family("Sorting and searching", "", sort::OPS),
    family("Products", "", matmul::OPS),
    family("Products", MICROSOFT, matmul::MICROSOFT),
    family("Products", "ai.onnx.ml", matmul::ML),
    family("Convolutions", "", conv::OPS),
    family("Pooling", "", pool::OPS),
    family("Normalization", "", norm::OPS),
    family("Normalization", MICROSOFT, norm::MICROSOFT),
    family("Attention", MICROSOFT, attention::MICROSOFT),
    family("Images", "", resize::OPS),
    family("Detection", "", detect::OPS),
    family("Recurrent layers", "", recurrent::OPS),
    family("Control flow", "", control::OPS),
    family("Quantization", "", linear_quant::OPS),
    family("Quantized layers", "", quant_layers::OPS),
    family("Quantized layers", MICROSOFT, quant_layers::MICROSOFT),
    family("Sequences and optionals", "", sequence::OPS),
    family("Random numbers", "", random::OPS),
    family("Losses", "", training::LOSSES),
    family("Optimizers", "ai.onnx.preview.training", training::OPTIMIZERS),
    family("PyTorch's fallback", "org.pytorch.aten", aten::OPS),
];

/// Standard operators that onnxruntime also has, or had first, in its own domain.
const ALSO_MICROSOFT: &[&str] =
    &["DequantizeLinear", "GatherND", "Gelu", "GridSample", "QuantizeLinear", "Range", "Trilu"];

pub fn find(node: &proto::Node) -> Option<&'static Converter> {
    let name = node.op_type.as_str();
    let serves = |family: &&Family| match node.domain() {
        MICROSOFT if ALSO_MICROSOFT.contains(&name) => true,
        // TVM ignores domains, so models that were made for it may lack them. The standard Attention is another
        // operator than Microsoft's.
        "" => name != "Attention",
        domain => domain == family.domain,
    };
    FAMILIES.iter().filter(serves).flat_map(|family| family.converters).find(|known| known.name == name)
}
