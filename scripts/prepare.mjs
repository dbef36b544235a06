// npm's `prepare` hook. A tarball, and an install from a git URL, need the build; `npm install` in a checkout
// also calls the hook, and should not take minutes.
import { relative } from "node:path";
import { ROOT, run } from "./setup.mjs";

const isInstall = ["install", "ci"].includes(process.env.npm_command ?? "");
const isInCheckout = relative(ROOT, process.env.INIT_CWD ?? ROOT) === "";
if (!(isInstall && isInCheckout)) run("node", "scripts/build.mjs");
