// A bundle with its models, added to a project as its README says.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { load } from "../../build/web/package/index.js";
import { bundle, cases, locate, temporaryFolder, WEB } from "./setting.js";

const record = cases.classifiers.find(({ engine, slots }) => engine && slots.length);
const project = temporaryFolder();
bundle(locate(record.file), { corrector: "english", out: path.join(project, "ondevice") });
fs.writeFileSync(path.join(project, "package.json"), '{ "type": "module" }');
fs.writeFileSync(path.join(project, "app.js"), 'export * from "ondevice/bundled";');
execFileSync("npm", ["install", "--offline", "--silent", "--no-audit", "./ondevice"], {
  cwd: project,
});

test("it holds the models, and their names exactly", async () => {
  const app = await import(pathToFileURL(path.join(project, "app.js")).href);
  const [bundled, model] = [await app.classifier(), await load(locate(record.file))];
  assert.deepEqual(Object.values(app.Label), record.labels);
  assert.deepEqual(Object.values(app.Slot), record.slots);
  for (const { text } of record.cases) assert.deepEqual(bundled.parse(text), model.parse(text));
  assert.equal((await app.corrector()).correct("a quetsion"), "a question");
});

test("a label that the model lacks does not compile", () => {
  const program = `import { classifier, Label } from "ondevice/bundled";
    export const is: boolean = (await classifier()).predict("a").label === Label.ZERO_BYTE;
    export const exact: Label = "zero\\0byte";
    // @ts-expect-error
    Label.ABSENT;`;
  fs.writeFileSync(path.join(project, "typed.ts"), program);
  const tsc = path.join(WEB, "node_modules/typescript/bin/tsc");
  const options = "--noEmit --strict --skipDefaultLibCheck --module nodenext --lib es2022,dom";
  const run = spawnSync("node", [tsc, ...options.split(" "), "typed.ts"], { cwd: project });
  assert.equal(run.status, 0, String(run.stdout));
});
