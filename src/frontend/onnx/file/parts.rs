//! Counts a file's parts before it is decoded: two bytes of it can ask for a message of hundreds.

use prost::encoding::{DecodeContext, WireType, decode_key, skip_field};

use crate::diagnostic::{Result, ensure};
use crate::limits::MODEL_PARTS;

/// The messages of `proto` that hold others.
#[derive(Clone, Copy)]
enum Holder {
    Model,
    Graph,
    Node,
    Attribute,
    Tensor,
    SparseTensor,
    ValueInfo,
    Type,
    TensorType,
    Shape,
}

impl Holder {
    fn field(self, tag: u32) -> Option<Holder> {
        use Holder::*;
        Some(match (self, tag) {
            (Model, 7) | (Attribute, 6) => Graph,
            (Graph, 1) => Node,
            (Graph, 5) | (Attribute, 5) | (SparseTensor, 1 | 2) => Tensor,
            (Graph, 11..=13) => ValueInfo,
            (Graph, 15) | (Attribute, 22) => SparseTensor,
            (Node, 5) => Attribute,
            (ValueInfo, 2) => Type,
            (Type, 1) => TensorType,
            (TensorType, 2) => Shape,
            _ => return None,
        })
    }
}

/// Damage only ends the count of its message. The decoder then reports it.
pub fn check_parts(file: &[u8]) -> Result<()> {
    let (mut pending, mut parts) = (vec![(Holder::Model, file)], 0);
    while let Some((holder, mut rest)) = pending.pop() {
        while let Some((tag, content)) = next_part(&mut rest) {
            parts += 1;
            ensure!(
                parts <= MODEL_PARTS,
                "this ONNX file passes the limit of {MODEL_PARTS} nodes, names and other parts"
            );
            pending.extend(holder.field(tag).map(|inner| (inner, content)));
        }
    }
    Ok(())
}

/// The next field that has a length, such as a message or a name.
fn next_part<'a>(rest: &mut &'a [u8]) -> Option<(u32, &'a [u8])> {
    while !rest.is_empty() {
        let (tag, wire_type) = decode_key(rest).ok()?;
        if wire_type == WireType::LengthDelimited {
            let length = prost::decode_length_delimiter(&mut *rest).ok()?;
            return Some((tag, rest.split_off(..length)?));
        }
        skip_field(wire_type, tag, rest, DecodeContext::default()).ok()?;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(tag: u8, content: &[u8]) -> Vec<u8> {
        let mut bytes = vec![tag << 3 | 2];
        prost::encode_length_delimiter(content.len(), &mut bytes).unwrap();
        [&bytes, content].concat()
    }

    #[test]
    fn counts_parts_at_any_depth_but_not_data() {
        let attributes = field(5, &[]).repeat(MODEL_PARTS);
        let in_a_node = [&[8, 8], &field(7, &field(1, &attributes))[..]].concat();
        assert!(check_parts(&in_a_node).unwrap_err().message.contains("passes the limit of 2000000"));
        let as_raw_data = field(7, &field(5, &field(9, &attributes)));
        assert_eq!(check_parts(&as_raw_data), Ok(()));
    }
}
