// Lays out the npm package and bundles the page's script, around build/engine.wasm.
// `ondevice bundle` runs this in a copy of web/, after tsc.
import fs from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";

import esbuild from "esbuild";

const build = path.resolve("build");
const out = path.join(build, "package");

const packed = path.join(build, "engine.wasm.gz");
fs.writeFileSync(packed, gzipSync(fs.readFileSync(path.join(build, "engine.wasm")), { level: 9 }));

/** @type {esbuild.BuildOptions} */
const options = {
  bundle: true,
  format: "esm",
  target: "es2022",
  alias: { "engine.wasm.gz": packed },
  loader: { ".gz": "base64" },
};
await esbuild.build({ ...options, entryPoints: ["src/index.ts"], outdir: out });
await esbuild.build({ ...options, entryPoints: ["page/main.ts"], outdir: build, minify: true });

for (const name of ["index", "classifier", "compiling", "corrector", "errors", "source", "text"]) {
  fs.copyFileSync(`types/src/${name}.d.ts`, path.join(out, `${name}.d.ts`));
}
