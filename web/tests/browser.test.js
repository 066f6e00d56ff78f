import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";

import { build, createLogger } from "vite";

import { ALL, install, launchChromium, serve } from "./setting.js";

const project = install();
const server = await serve(project);
const page = await (await launchChromium()).newPage();

test("the package gives Python's answers in Chromium, with no bundler", async () => {
  await page.goto(`${server}/plain.html`);
  assert.deepEqual(await page.evaluate("import('/check.js').then(({ check }) => check())"), ALL);
});

test("Vite bundles it with no settings and no warning, for a page and a worker", async () => {
  const customLogger = createLogger("silent");
  const warnings = [];
  customLogger.warn = customLogger.warnOnce = (message) => warnings.push(message);
  await build({ root: project, configFile: false, logLevel: "warn", customLogger });
  assert.deepEqual(warnings, []);
  await page.goto(`${await serve(path.join(project, "dist"))}/index.html`);
  assert.deepEqual(await page.evaluate("inPage()"), ALL);
  assert.deepEqual(await page.evaluate("inWorker()"), ALL);
});

test("a policy that forbids WebAssembly gets its remedy", async () => {
  await page.goto(`${server}/strict.html`);
  await page.getByText("must allow 'wasm-unsafe-eval'").waitFor();
});
