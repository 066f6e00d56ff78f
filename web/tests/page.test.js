// The page that `ondevice bundle` writes, opened from disk with no network.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { load } from "../../build/web/package/index.js";
import { bundle, cases, CLASSIFIER, launchChromium, locate, temporaryFolder } from "./setting.js";

const MARKUP = "</script><!--<script><img src=x onerror=alert(1)> $& {{policy}}";
const SENTENCE = "please turn on the kitchen lights before dinner";
const folder = temporaryFolder();
const browser = await launchChromium();
const model = await load(CLASSIFIER);

function write(name, content) {
  fs.writeFileSync(path.join(folder, name), content);
  return path.join(folder, name);
}

/** At a small phone's width. The test fails on any request, dialog or error. */
async function open(context, { file = CLASSIFIER, corrector = "", examples = "" } = {}) {
  bundle(file, { corrector, examples, out: path.join(folder, "out") });
  const address = pathToFileURL(path.join(folder, "out/page.html")).href;
  const page = await browser.newPage({ offline: true, viewport: { width: 320, height: 640 } });
  const events = [];
  page.on("request", (request) => request.isNavigationRequest() || events.push(request.url()));
  page.on("dialog", (dialog) => events.push(dialog.message()));
  page.on("pageerror", (error) => events.push(error.message));
  page.on("console", (message) => events.push(message.text()));
  context.after(async () => {
    await page.close();
    assert.deepEqual(events, []);
  });
  await page.goto(address);
  await page.waitForSelector("main");
  return {
    page,
    texts: (selector) => page.locator(selector).allTextContents(),
    notes: (selector) =>
      page.locator(selector).evaluateAll((all) => all.map((x) => x.dataset.note)),
  };
}

test("it shows the scores, weights and corrections at each key", async (context) => {
  const { page, texts, notes } = await open(context, { corrector: "english" });
  assert.match((await texts("#notices"))[0], /Notices for the word lists/);
  assert.deepEqual(await texts("#answer .label"), []);
  assert.deepEqual(await texts("#hint bdi"), model.labels);
  await page.keyboard.insertText("I left becuase of i");
  await page.keyboard.press("t");
  const ranked = model.rank("I left becuase of it");
  assert.deepEqual(
    await texts(".bar .label"),
    ranked.map(({ label }) => label),
  );
  const verdict = [ranked[0].label, ranked[0].sure ? "sure" : "not sure"];
  assert.deepEqual(await texts("#answer > *"), verdict);
  assert.equal((await texts(".bar .score"))[0], `${(100 * ranked[0].score).toFixed(1)}%`);
  const { words } = model.explain("I left becuase of it");
  const shown = (await texts(".word small")).map((weight) => Number(weight.replace("−", "-")));
  assert.equal(shown.length, words.length);
  words.forEach(({ weight }, i) => assert.ok(Math.abs(shown[i] - weight) <= 0.05));
  assert.deepEqual(await notes("del"), ["becuase"]);
  await page.locator("#corrected").selectText();
  assert.equal(await page.evaluate("String(getSelection())"), "I left because of it");
  await page.focus("#text");
  await page.keyboard.insertText(" in the weatehr");
  assert.deepEqual(await texts("ins"), ["because"]); // The last word may be half typed.
  await page.keyboard.press("Space");
  assert.deepEqual(await texts("ins"), ["because", "weather"]);
  assert.ok(await page.isHidden("#slots"));
});

test("a long text is read as the model reads it, and the page says how far", async (context) => {
  const { page, texts } = await open(context);
  const whole = "tomorrow ".repeat(400) + "!";
  await page.keyboard.insertText(whole + " ".repeat(1000));
  assert.equal((await texts(".word bdi")).join(" "), whole);
  assert.ok(await page.isHidden("#unread"));
  await page.keyboard.insertText("unread");
  assert.match((await texts("#unread"))[0], /first 3,601 of these 4,607 characters.*tomorrow !”/);
});

test("weights keep each script's order, and each emoji whole", async (context) => {
  const { page, texts } = await open(context);
  for (const [text, leftToRight] of [
    ["אב גד a b", "a b גד אב"],
    ["a لا من b", "a من لا b"],
  ]) {
    await page.fill("#text", text);
    const words = await page
      .locator(".word bdi")
      .evaluateAll((all) =>
        all.map((x) => ({ x: x.getBoundingClientRect().x, text: x.textContent })),
      );
    assert.equal(
      words
        .sort((a, b) => a.x - b.x)
        .map(({ text }) => text)
        .join(" "),
      leftToRight,
    );
  }
  await page.fill("#text", "🇫🇷🇩🇪 to 👨‍👩‍👧");
  assert.deepEqual(await texts(".word bdi"), ["🇫🇷", "🇩🇪", "to", "👨‍👩‍👧"]);
});

test("slots are marked in the text, and their names and values stay text", async (context) => {
  const record = cases.classifiers.find(({ engine, slots }) => engine && slots.length);
  const tagger = await load(locate(record.file));
  const { page, texts, notes } = await open(context, { file: locate(record.file) });
  assert.deepEqual(await texts("#parsed bdi"), record.slots);
  const shown = [];
  for (const text of [MARKUP, ...record.cases.slice(0, 3).map(({ nfc }) => nfc)]) {
    await page.fill("#text", text);
    const { slots } = tagger.parse(text);
    assert.deepEqual(
      [await texts("mark"), await notes("mark")],
      [
        slots.map((s) => s.text),
        slots.map((s) => (s.value === null ? s.name : `${s.name} = ${s.value}`)),
      ],
    );
    assert.equal(await page.locator("img").count(), 0);
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 320);
    shown.push(...(await notes("mark")));
  }
  assert.ok(["<img", " = "].every((part) => shown.some((meaning) => meaning.includes(part))));
});

test("the keyboard alone adds typos and explains another label", async (context) => {
  const { page, texts } = await open(context);
  assert.ok(await page.isHidden("#spelling"));
  await page.keyboard.insertText(SENTENCE);
  const misspelled = async () =>
    (await texts(".word bdi")).filter((word, i) => word !== SENTENCE.split(" ")[i]);
  assert.deepEqual(await misspelled(), []);
  for (const key of ["Tab", ...Array(5).fill("ArrowRight")]) await page.keyboard.press(key);
  const some = await misspelled();
  assert.ok(some.length >= 3 && some.length <= 4, some.join());
  await page.keyboard.press("End");
  const all = await misspelled();
  assert.equal(all.length, 7);
  assert.ok(some.every((word) => all.includes(word)));
  assert.deepEqual(await texts("#misspelled u"), all);
  const [slider, sentence] = await Promise.all(
    ["#typos", "#misspelled"].map((id) => page.locator(id).boundingBox()),
  );
  assert.ok(slider && sentence && slider.width > 240 && sentence.y - slider.y < 60);
  assert.equal(await page.inputValue("#text"), SENTENCE);
  assert.ok((await texts("#before"))[0].includes(model.predict(SENTENCE).label));

  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  assert.notDeepEqual(await misspelled(), all);
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  const [second] = await texts(".bar:nth-child(2):focus[aria-pressed=true] .label");
  assert.deepEqual(await texts("#why"), [`Why “${second}”`]);
});

test("names, labels and texts stay text, and nothing is wider than a phone", async (context) => {
  const file = write("<img src=x> & co.tflite", fs.readFileSync(CLASSIFIER));
  const examples = write("examples.txt", `\ufeff${MARKUP}\r\n\r\n${"long".repeat(200)}\r\n`);
  const { page, texts } = await open(context, { file, examples, corrector: "english" });
  assert.deepEqual(await texts("h1"), [path.basename(file)]);
  assert.equal(await page.inputValue("#text"), MARKUP);
  await page.click("#examples button:nth-child(2)");
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 320);
  for (const text of ["", MARKUP]) {
    await page.fill("#text", text);
    assert.equal(await page.locator("img").count(), 0);
    if (!text) assert.ok((await texts(".bar .label")).some((label) => label.includes("<img")));
  }
});

test("a multi-label model shows every sure label", async (context) => {
  const file = locate("multi-int4-custom.onnx");
  const multi = await load(file);
  const record = cases.classifiers.find((each) => each.file === path.basename(file));
  const { text } = record.cases.find((found) => found.sure_labels.length > 1);
  const { page, texts } = await open(context, { file });
  await page.fill("#text", text);
  assert.deepEqual(
    await texts("#answer .label"),
    multi.predictLabels(text).map(({ label }) => label),
  );
});
