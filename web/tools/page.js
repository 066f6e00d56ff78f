// Writes the page that shows a model into a folder: page.js FOLDER
// The environment names the files, as `make web` does: MODEL, CORRECTOR and EXAMPLES.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

import { load, loadCorrector, OndeviceError } from "../../build/web/package/index.js";

const ROOT = path.join(import.meta.dirname, "../..");
const ENGLISH = path.join(ROOT, "ondevice/assets/corrector.onnx");
const MOST_EXAMPLES = 12;

const text = (name) => fs.readFileSync(path.join(ROOT, name), "utf8");
const hash = (code) => `'sha256-${createHash("sha256").update(code).digest("base64")}'`;

/** A file that the page could not open is refused here, where its maker sees why. */
async function embedded(file, open) {
  await open(file);
  return fs.readFileSync(file, "base64");
}

function examplesIn(file) {
  let lines;
  try {
    lines = new TextDecoder("utf-8", { fatal: true }).decode(fs.readFileSync(file)).split(/\r?\n/);
  } catch (error) {
    throw new OndeviceError(`${file} cannot be read: ${error.message}. Give a UTF-8 text file.`);
  }
  const examples = lines.filter((line) => line.trim());
  if (examples.length > MOST_EXAMPLES) {
    throw new OndeviceError(
      `${file} has ${examples.length} lines, and whoever gets the page can read them all. ` +
        `Give up to ${MOST_EXAMPLES} texts, one to a line.`,
    );
  }
  return examples;
}

async function page(model, corrector, examples) {
  const credits = ["ondevice/assets/corrector-card.md", "ondevice/assets/corrector-notice.txt"];
  const notices = ["NOTICE", ...(path.resolve(corrector) === ENGLISH ? credits : []), "LICENSE"];
  const contents = JSON.stringify({
    name: path.basename(model),
    model: await embedded(model, load),
    corrector: corrector === "none" ? undefined : await embedded(corrector, loadCorrector),
    examples: examples ? examplesIn(examples) : [],
    notices: notices.map(text).join("\n\n"),
  }).replaceAll("<", "\\u003c");
  const [style, script] = [text("web/page/page.css"), text("build/web/main.js")];
  const parts = {
    // The browser itself then keeps the page off the network, and runs no other script.
    "{{policy}}":
      `default-src 'none'; script-src ${hash(script)} 'wasm-unsafe-eval'; ` +
      `style-src ${hash(style)}; img-src data:; base-uri 'none'; form-action 'none'`,
    "<!--style-->": `<style>${style}</style>`,
    "<!--scripts-->":
      `<script id="contents" type="application/json">${contents}</script>` +
      `<script type="module">${script}</script>`,
  };
  return text("web/page/page.html").replace(/{{\w+}}|<!--\w+-->/g, (mark) => parts[mark]);
}

const { MODEL, CORRECTOR, EXAMPLES } = process.env;
try {
  if (MODEL) {
    const html = await page(MODEL, CORRECTOR || ENGLISH, EXAMPLES);
    const out = path.join(process.argv[2], `${path.parse(MODEL).name}.html`);
    fs.writeFileSync(out, html);
    console.log(out);
  } else {
    console.error("For a page too, name a classifier: make web MODEL=out/model.tflite");
  }
} catch (error) {
  if (!(error instanceof OndeviceError)) throw error;
  console.error(`Error: ${error.message}`);
  process.exitCode = 2;
}
