export const BACKENDS = { simd: "SIMD", reference: "Reference" };
