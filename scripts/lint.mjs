// Formatting, lints and types. The types need the declarations that a build generates.
import { installNpmPackages, installWasmTools, run, WASM_TARGET } from "./setup.mjs";

installNpmPackages();
installWasmTools();
run("cargo", "fmt", "--check");
run("cargo", "clippy", "--all-targets", "--", "-D", "warnings");
run("cargo", "clippy", "--all-targets", "--all-features", "--target", WASM_TARGET, "--", "-D", "warnings");
run("biome", "ci", "--error-on-warnings");
run("node", "scripts/build.mjs", "--wasm-only");
run("tsc", "--noEmit", "--project", "pkg");
run("tsc", "--noEmit", "--project", ".");
