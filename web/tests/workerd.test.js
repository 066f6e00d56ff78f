// Cloudflare's runtime, which compiles no WebAssembly while it runs.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { test } from "node:test";

import { load } from "../../build/web/package/index.js";
import { bundle, cases, locate, temporaryFolder, WEB } from "./setting.js";

const CONFIG = `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (services = [(name = "main", worker = (
  compatibilityDate = "2025-01-01",
  modules = [
    (name = "main.js", esModule = embed "main.js"),
    (name = "index.js", esModule = embed "index.js"),
    (name = "bundled.js", esModule = embed "bundled.js"),
    (name = "engine.wasm", wasm = embed "engine.wasm"),
    (name = "text.txt", text = embed "text.txt")]))]);`;

test("in workerd it asks for a compiled engine, and then answers as in Node", async () => {
  const folder = temporaryFolder();
  const { resolve } = createRequire(path.join(folder, "main.js"));
  const record = cases.classifiers.find(({ engine, slots }) => engine && slots.length);
  const { text } = record.cases.find(({ slots }) => slots.length);
  bundle(locate(record.file), { out: path.join(folder, "node_modules/ondevice") });
  for (const [name, content] of Object.entries({
    "config.capnp": CONFIG,
    "main.js": fs.readFileSync(path.join(WEB, "tests/project/cloudflare.js")),
    "index.js": fs.readFileSync(resolve("ondevice")),
    "bundled.js": fs.readFileSync(resolve("ondevice/bundled")),
    "engine.wasm": fs.readFileSync(path.join(WEB, "../build/web/package/engine.wasm")),
    "text.txt": text,
  })) {
    fs.writeFileSync(path.join(folder, name), content);
  }
  const workerd = path.join(WEB, "node_modules/.bin/workerd");
  const run = spawnSync(workerd, ["test", "config.capnp"], { cwd: folder, encoding: "utf8" });
  assert.equal(run.status, 0, run.stderr);
  const { refusal, parse } = JSON.parse(run.stdout);
  assert.match(refusal, /import the bundle's engine\.wasm and give it to useEngine/);
  assert.doesNotMatch(refusal, /SIMD/);
  assert.deepEqual(parse, (await load(locate(record.file))).parse(text));
});
