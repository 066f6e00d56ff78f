// The package beside onnxruntime-web, from raw string to label, on one thread in one process:
//   make -C web benchmark MODEL=out/model.onnx TEXTS=test.tsv
// TEXTS has a header, and a column named `text`. Paths start from the checkout.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { gzipSync } from "node:zlib";

import { load } from "../../build/web/package/index.js";

const ROUNDS = 7;
const { MODEL, TEXTS } = process.env;
if (!MODEL?.endsWith(".onnx") || !TEXTS) throw new Error("Give MODEL=FILE.onnx TEXTS=FILE.tsv.");

const peer = path.resolve("build/web/peer/node_modules/onnxruntime-web");
const ort = createRequire(`${peer}/`)("onnxruntime-web");
// A second thread made a default model no faster.
ort.env.wasm.numThreads = Number(process.env.THREADS ?? 1);

const file = fs.readFileSync(MODEL);
const [header, ...rows] = fs.readFileSync(TEXTS, "utf8").trim().split(/\r?\n/);
const column = header.split("\t").indexOf("text");
if (column < 0) throw new Error(`${TEXTS} has no column named text.`);
const texts = rows.slice(0, 1000).map((row) => row.split("\t")[column]);

async function timed(run) {
  const start = performance.now();
  const result = await run();
  return { result, time: performance.now() - start };
}

const first = await timed(() => load(file));
const { result: session, time: theirStart } = await timed(() => ort.InferenceSession.create(file));
const { labels } = first.result;
const encoder = new TextEncoder();

async function theirs() {
  const answers = [];
  for (const text of texts) {
    const bytes = encoder.encode(text.normalize() || "\0");
    const { scores } = await session.run({
      text: new ort.Tensor("uint8", bytes, [1, bytes.length]),
    });
    answers.push(labels[scores.data.indexOf(Math.max(...scores.data))]);
  }
  return answers;
}

/** Each round opens the model anew, so its cache of words starts empty. */
async function ours() {
  const model = await load(file);
  return timed(() => texts.map((text) => model.predict(text).label));
}

const rounds = [];
for (let i = 0; i < 2 + ROUNDS; i++) rounds.push([await ours(), await timed(theirs)]);
const differing = rounds[0][0].result.filter((label, i) => label !== rounds[0][1].result[i]).length;

// The first two rounds let the compiler warm up.
const median = (pick) =>
  rounds
    .slice(2)
    .map(pick)
    .sort((a, b) => a - b)[ROUNDS >> 1];
const microseconds = (side) => median((round) => (1000 * round[side].time) / texts.length);
const sizes = (...names) =>
  [(bytes) => bytes, gzipSync].map(
    (pack) => names.reduce((sum, name) => sum + pack(fs.readFileSync(name)).length, 0) / 1000,
  );
const theirFiles = [
  "ort.wasm.min.mjs",
  "ort-wasm-simd-threaded.mjs",
  "ort-wasm-simd-threaded.wasm",
];
const table = {
  ondevice: [microseconds(0), first.time, ...sizes("build/web/package/index.js")],
  [`onnxruntime-web ${ort.env.versions.web}`]: [
    microseconds(1),
    theirStart,
    ...sizes(...theirFiles.map((name) => path.join(peer, "dist", name))),
  ],
};
console.log("| | µs a text | ms to open | kB | kB gzipped |\n|---|---|---|---|---|");
for (const [name, row] of Object.entries(table)) {
  console.log(`| ${name} | ${row.map((figure) => figure.toFixed(1)).join(" | ")} |`);
}
const ratio = median(([a, b]) => b.time / a.time).toFixed(1);
console.log(`\n${ratio} times as fast. ${differing} of ${texts.length} labels differ.`);
