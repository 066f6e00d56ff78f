// Lays out the npm package and bundles the page's script, around the compiled engine: bundle.js BUILD
import fs from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";

import esbuild from "esbuild";

const build = path.resolve(process.argv[2]);
const out = path.join(build, "package");
fs.rmSync(out, { recursive: true, force: true });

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
  fs.copyFileSync(path.join(build, `types/src/${name}.d.ts`), path.join(out, `${name}.d.ts`));
}
fs.copyFileSync(path.join(build, "engine.wasm"), path.join(out, "engine.wasm"));
for (const name of ["LICENSE", "NOTICE"]) fs.copyFileSync(`../${name}`, path.join(out, name));

const manifest = JSON.parse(fs.readFileSync("package.json", "utf8"));
manifest.version = fs.readFileSync("../pyproject.toml", "utf8").match(/^version = "(.+)"/m)?.[1];
delete manifest.devDependencies;
delete manifest.prettier;
fs.writeFileSync(path.join(out, "package.json"), JSON.stringify(manifest, null, 2) + "\n");
