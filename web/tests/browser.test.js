import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { build, createLogger } from "vite";
import { build as buildWithVite6 } from "vite-6";

import { ALL, bundle, CLASSIFIER, install, launchChromium, serve, WEB } from "./setting.js";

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

test("the manual's example builds with Vite 6, whose targets lack top-level await", async () => {
  const example = /```js\n(.*?)```/s.exec(
    fs.readFileSync(path.join(WEB, "../docs/web.md"), "utf8"),
  );
  const root = path.join(project, "manual");
  bundle(CLASSIFIER, { corrector: "english", out: path.join(root, "node_modules/ondevice") });
  fs.writeFileSync(path.join(root, "index.html"), `<script type="module">${example?.[1]}</script>`);
  await buildWithVite6({ root, configFile: false, logLevel: "silent" });
  await Promise.all([
    page.waitForEvent("console", (message) => message.text().includes("because")),
    page.goto(`${await serve(path.join(root, "dist"))}/index.html`),
  ]);
});

test("a policy that forbids WebAssembly gets its remedy", async () => {
  await page.goto(`${server}/strict.html`);
  await page.getByText("must allow 'wasm-unsafe-eval'").waitFor();
});
