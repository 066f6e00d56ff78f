// What the tests share: the conformance files, a user's project, a server and a browser.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { after } from "node:test";

export const WEB = path.join(import.meta.dirname, "..");
export const CONFORMANCE = path.join(WEB, "../build/conformance");
export const TARBALL = process.env.TARBALL ?? assert.fail("Run these with `make test-web`.");

export const locate = (file) => path.join(CONFORMANCE, file);
export const cases = JSON.parse(fs.readFileSync(locate("cases.json"), "utf8"));
export const CLASSIFIER = locate("conv-int8-builtin.tflite");
export const CORRECTOR = locate(cases.correctors.find(({ engine }) => engine).file);

const count = (records) => records.flatMap((record) => (record.engine ? record.cases : [])).length;
export const ALL = { classifiers: count(cases.classifiers), correctors: count(cases.correctors) };

export function temporaryFolder() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "ondevice é "));
  after(() => fs.rmSync(folder, { recursive: true }));
  return folder;
}

/** Runs `ondevice bundle` for the web. An option of "" is left out. */
export function bundle(model, options) {
  const given = Object.entries(options).flatMap(([name, x]) => (x ? [`--${name}`, x] : []));
  const command = ["bundle", model, "--for", "web", ...given];
  execFileSync(path.join(WEB, "../.venv/bin/ondevice"), command, { stdio: "pipe" });
}

/** A copy of tests/project outside the checkout, with the tarball installed. */
export function install() {
  const project = temporaryFolder();
  fs.cpSync(path.join(WEB, "tests/project"), project, { recursive: true });
  fs.copyFileSync(path.join(WEB, "tests/conform.js"), path.join(project, "conform.js"));
  execFileSync("npm", ["install", "--offline", "--silent", "--no-audit", TARBALL], {
    cwd: project,
  });
  return project;
}

/** Serves a folder, and the conformance files under /cases. Returns the address. */
export async function serve(folder) {
  const server = http.createServer((request, response) => {
    const name = new URL(request.url ?? "", "http://localhost").pathname;
    const file = name.startsWith("/cases/") ? locate(path.basename(name)) : path.join(folder, name);
    if (!fs.existsSync(file)) return response.writeHead(404).end("Not found");
    const type = { ".js": "text/javascript", ".html": "text/html" }[path.extname(file)];
    response.writeHead(200, type ? { "Content-Type": type } : {}).end(fs.readFileSync(file));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  server.unref();
  return `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
}

export async function launchChromium() {
  const { chromium } = await import("playwright-core");
  const onPath = process.env.PATH?.split(path.delimiter).map((at) => path.join(at, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath?.find(fs.existsSync);
  assert.ok(executablePath, "Install chromium, or set CHROMIUM to its path.");
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking"];
  const browser = await chromium.launch({ executablePath, args });
  after(() => browser.close());
  return browser;
}
