import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";

import { conform } from "./conform.js";
import {
  ALL,
  cases,
  CLASSIFIER,
  CORRECTOR,
  install,
  locate,
  serve,
  TARBALL,
  WEB,
} from "./setting.js";

const project = install();
const entry = createRequire(path.join(project, "package.json")).resolve("ondevice");
const ondevice = await import(pathToFileURL(entry).href);
const { load, loadCorrector } = ondevice;
const server = await serve(project);
const [model, corrector] = [await load(CLASSIFIER), await loadCorrector(CORRECTOR)];

const saying = (message) => ({ name: "OndeviceError", message });

test("the package gives Python's answers", async () => {
  assert.ok(ALL.classifiers > 500 && ALL.correctors > 50);
  assert.deepEqual(await conform(ondevice, cases, locate), ALL);
});

test("a wrong answer of any kind would be noticed", async () => {
  const classifier = cases.classifiers.find(({ engine }) => engine);
  const tagger = cases.classifiers.find(({ engine, slots }) => engine && slots.length);
  const spelling = cases.correctors.find(({ engine }) => engine);
  for (const [kind, record, spoil] of [
    ["classifiers", classifier, (wanted) => (wanted.scores[1] += 0.001)],
    ["classifiers", classifier, (wanted) => (wanted.sure = !wanted.sure)],
    ["classifiers", classifier, (wanted) => (wanted.explanations[1].words[1].weight += 0.01)],
    ["classifiers", tagger, (wanted) => wanted.slots[0].end--],
    ["classifiers", tagger, (wanted) => (wanted.slots[0].value = "another")],
    ["classifiers", tagger, (wanted) => (wanted.slots[0].score += 0.01)],
    ["correctors", spelling, (wanted) => wanted.words[1].end++],
    ["correctors", spelling, (wanted) => (wanted.words[1].alternatives[0].probability -= 0.01)],
  ]) {
    const wanted = structuredClone(record.cases[0]);
    spoil(wanted);
    const few = {
      ...cases,
      classifiers: [],
      correctors: [],
      [kind]: [{ ...record, cases: [wanted] }],
    };
    await assert.rejects(conform(ondevice, few, locate), /Python's is/);
  }
});

test("a long run of accents is never composed whole, which takes quadratic time", (t) => {
  const text = "a" + "\u0301\u0316".repeat(100_000);
  const { mock } = t.mock.method(String.prototype, "normalize");
  const sizes = () => mock.calls.map((call) => String(call.this).length);
  assert.deepEqual(model.scores(text), model.scores(text.slice(0, 101)));
  assert.ok(sizes().reduce((a, b) => a + b) < 20_000);
  assert.equal(model.explain(text).text.length, text.length - 1);
  assert.equal(corrector.correct(text, { keep: [text] }).length, text.length - 1);
  assert.equal(Math.max(...sizes()), 2048);
});

test("the tarball is at most 100 kB, with a version and no dependency", () => {
  const { size } = fs.statSync(TARBALL);
  assert.ok(size <= 100_000, `it has ${size} bytes`);
  const installed = fs.readdirSync(path.join(project, "node_modules"));
  assert.deepEqual(
    installed.filter((name) => name[0] !== "."),
    ["ondevice"],
  );
  const manifest = JSON.parse(fs.readFileSync(path.join(entry, "../package.json"), "utf8"));
  assert.match(manifest.version, /^\d+\.\d+\.\d+/);
});

test("the types accept right calls and refuse wrong ones", () => {
  const tsc = path.join(WEB, "node_modules/typescript/bin/tsc");
  const options = "--noEmit --strict --skipDefaultLibCheck --module nodenext --lib es2022,dom";
  const run = spawnSync("node", [tsc, ...options.split(" "), "typed.ts"], { cwd: project });
  assert.equal(run.status, 0, String(run.stdout));
});

test("a model opens from every kind of source", async () => {
  const bytes = fs.readFileSync(CLASSIFIER);
  const address = `${server}/cases/${path.basename(CLASSIFIER)}`;
  const padded = Buffer.concat([Buffer.alloc(3), bytes, Buffer.alloc(5)]);
  for (const source of [
    bytes,
    new Uint8Array(bytes).buffer,
    new DataView(padded.buffer, padded.byteOffset + 3, bytes.length),
    new Blob([bytes]),
    path.relative(".", CLASSIFIER),
    pathToFileURL(CLASSIFIER),
    address,
    new URL(address),
    await fetch(address),
    `data:application/octet-stream;base64,${bytes.toString("base64")}`,
  ]) {
    assert.deepEqual((await load(source)).scores("some text"), model.scores("some text"));
  }
  const opening = load(bytes);
  bytes.fill(0);
  assert.deepEqual((await opening).labels, model.labels);
});

test("a file that cannot be used is named, with the cause and the remedy", async () => {
  for (const [source, message] of [
    [locate("cut.bin"), /cut\.bin: The file is damaged.* Copy it again/],
    [locate("page.bin"), /ondevice did not write it/],
    [locate("later.bin"), /A later release wrote the file/],
    [locate("0.3.0-conv-int8-builtin.onnx"), /0\.3\.0 exported it, export its model\.keras again/],
    [CORRECTOR, /is a spelling corrector\. Open it with loadCorrector/],
    ["absent.tflite", /^absent\.tflite cannot be read: ENOENT/],
    [`${server}/absent.tflite`, /absent\.tflite cannot be read: the server answered 404/],
    [undefined, /The model is undefined\. Give its bytes/],
    [fetch(`${server}/absent.tflite`), /The model is a promise/],
  ]) {
    await assert.rejects(load(source), saying(message));
  }
  await assert.rejects(loadCorrector(CLASSIFIER), saying(/is a classifier\. Open it with load\./));
  const released = locate("0.3.0-corrector-int8-builtin.onnx");
  await assert.rejects(loadCorrector(released), saying(/0\.3\.0 exported it/));
});

test("a runtime without SIMD is told so", { skip: process.arch !== "x64" }, () => {
  const script = 'import { load } from "ondevice"; await load(new Uint8Array());';
  const options = [
    "--no-enable-sse4-1",
    "--no-enable-ssse3",
    "--input-type=module",
    "--eval",
    script,
  ];
  assert.match(
    String(spawnSync("node", options, { cwd: project }).stderr),
    /It needs WebAssembly SIMD/,
  );
});

test("a wrong argument is refused", () => {
  const empty = new WebAssembly.Module(Buffer.from("\0asm\x01\0\0\0"));
  assert.throws(() => ondevice.useEngine(empty), saying(/is not the engine/));
  assert.throws(() => ondevice.useEngine("engine.wasm"), saying(/The engine is a string/));
  assert.throws(() => model.predict(["a", "b"]), saying("The text is an array. Give a string."));
  assert.throws(() => model.explain(null), saying(/The text is null/));
  assert.throws(() => model.parse(7), saying(/The text is a number/));
  assert.throws(() => corrector.correct("a", { typing: "no" }), saying(/typing is a string/));
  assert.throws(() => model.rank("a", 0), saying(/k is 0/));
  assert.throws(() => model.explain("a", "toString"), saying(/no label "toString"\. Use one of/));
  assert.throws(() => corrector.correct(), saying(/The text is undefined/));
  assert.throws(() => corrector.correct("a", ["word"]), saying(/The options are an array/));
  assert.throws(() => corrector.correct("a", { keep: "word" }), saying(/keep is a string/));
  assert.throws(() => corrector.correct("a", { keep: [1] }), saying(/keep holds a number/));
  assert.throws(() => corrector.posterior("a", { caution: NaN }), saying(/caution is NaN/));
  assert.throws(() => corrector.correct("a", { cuation: 1 }), saying(/no option "cuation"/));
});

test("answers outlast later calls, and a text that makes the memory grow", () => {
  const [before, long] = [model.scores("some text"), "some text" + " ".repeat(5e6)];
  const copy = [...before];
  model.predict("other words");
  assert.deepEqual([...before], copy);
  assert.deepEqual([...model.scores(long)], copy);
  assert.equal(corrector.correct(long), long);
});

test("half a surrogate pair is kept where normalize replaces it, as in Firefox", (context) => {
  const { normalize } = String.prototype;
  /** @this {string} */
  function replacing() {
    return normalize.call(this.replace(/\p{Cs}/gu, "\ufffd"));
  }
  context.mock.method(String.prototype, "normalize", replacing);
  assert.equal(model.explain("\ud83d cafe\u0301 \ufffd").text, "\ud83d caf\u00e9 \ufffd");
});

test("a keep list holds for its own call alone, even if it was edited in place", () => {
  const keep = ["becuase"];
  assert.equal(corrector.correct("I left becuase of it", { keep }), "I left becuase of it");
  keep.pop();
  assert.equal(corrector.correct("I left becuase of it", { keep }), "I left because of it");
});

test("a model's memory does not grow with use, and goes with the model", async (context) => {
  const instantiate = context.mock.method(WebAssembly, "instantiate");
  const memories = await (async () => {
    const [one, other] = [await load(CLASSIFIER), await loadCorrector(CORRECTOR)];
    const instances = await Promise.all(instantiate.mock.calls.map(({ result }) => result));
    const found = instances.map((instance) => /** @type {any} */ (instance).exports.memory);
    instantiate.mock.resetCalls();
    const sizesAfter = (calls) => {
      for (let i = 0; i < calls; i++) {
        one.explain(`text ${i}`);
        other.posterior("a", { keep: [`${"word ".repeat(200)}${i}`] });
      }
      return found.map(({ buffer }) => buffer.byteLength);
    };
    assert.deepEqual(sizesAfter(10), sizesAfter(2000));
    return found.map((memory) => new WeakRef(memory));
  })();
  await setTimeout(10);
  globalThis.gc?.();
  assert.deepEqual(
    memories.map((memory) => memory.deref()),
    [undefined, undefined],
  );
});
