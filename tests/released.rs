//! Uses all that was released at 5a29656, as a program of that time would. Never change this file to make it pass.

use relay_playground::{Backend, Diagnostic, Error, Input, Program, Tensor, optimize, prepare};

const SOURCE: &str = "def @main(%x: Tensor[(?), int16]) { add(%x, add(1i16, 2i16)) }";

#[test]
fn functions_keep_their_signatures() {
    let optimize: fn(&str, &[&str]) -> Result<String, Error> = optimize;
    let prepare: fn(&str, &[&str], Backend) -> Result<Program, Error> = prepare;
    assert!(optimize(SOURCE, &["FoldConstant"]).unwrap().contains("add(%x, 3i16"));
    assert_eq!(Backend::default(), Backend::Simd);
    for backend in [Backend::Simd, Backend::Reference] {
        let mut program = prepare(SOURCE, &["FoldConstant(fold_qnn=True)"], backend).unwrap();
        let inputs: Vec<Input> = program.inputs();
        let Input { name, dtype, shape, .. } = inputs[0].clone();
        assert_eq!((name, dtype, shape), ("x".to_string(), "int16", vec![None::<u64>]));
        let x = Tensor::from_values("int16", &[2], &[1.0, 2.0]).unwrap();
        let outputs: Vec<Tensor> = program.run(&[("x", x)]).unwrap();
        assert_eq!(outputs, [Tensor::from_bytes("int16", &[2], &[4, 0, 5, 0]).unwrap()]);
    }
}

#[test]
fn a_tensor_keeps_its_methods() {
    let tensor = Tensor::from_values("uint8", &[1, 2], &[1.0, 258.0]).unwrap().clone();
    assert_eq!((tensor.dtype(), tensor.shape(), tensor.bytes()), ("uint8", &[1, 2][..], &[1, 2][..]));
    assert_eq!(tensor.to_values(), [1.0, 2.0]);
}

#[test]
fn an_error_keeps_its_place_and_its_traits() {
    let error: Error = optimize("def @main() {\n  oops()\n}", &[]).unwrap_err();
    let Diagnostic { message, line, column, .. } = error.diagnostics()[0].clone();
    assert_eq!((line, column), (2_usize, 3_usize));
    let boxed: Box<dyn std::error::Error + Send + Sync> = error.clone().into();
    assert_eq!(boxed.to_string(), format!("line 2, column 3: {message}"));
}
