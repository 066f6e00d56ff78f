// Holds the package to the conformance cases. It runs in Node, in a page and in a worker.

function expect(holds, what, found, wanted) {
  if (holds) return;
  const [a, b] = [found, wanted].map((value) => JSON.stringify(value)?.slice(0, 300));
  throw new Error(`${what} is ${a}, and Python's is ${b}`);
}

const same = (what, found, wanted) =>
  expect(JSON.stringify(found) === JSON.stringify(wanted), what, found, wanted);

const near = (what, found, wanted, tolerance) =>
  expect(Math.abs(found - wanted) <= tolerance, what, found, wanted);

/** Python counts code points, and JavaScript the units of UTF-16. */
function sameSpans(found, wanted, text) {
  const units = [0];
  for (const character of text) units.push(units[units.length - 1] + character.length);
  same(
    "the list of words",
    found.map((word) => [word.text, word.start, word.end]),
    wanted.map((word) => [word.text, units[word.start], units[word.end]]),
  );
}

function classify(model, wanted, tolerances) {
  const { text } = wanted;
  const scores = model.scores(text);
  same("the number of scores", scores.length, wanted.scores.length);
  scores.forEach((score, i) => near("a score", score, wanted.scores[i], tolerances.score));
  const top = { label: model.labels[wanted.label], score: scores[wanted.label], sure: wanted.sure };
  same("the prediction", model.predict(text), top);
  same("the first of the ranking", model.rank(text, 1), [top]);
  const ranking = model.rank(text).map(({ label }) => scores[model.labels.indexOf(label)]);
  same("the ranking", ranking, [...scores.slice().sort().reverse()]);
  const sure = model.predictLabels(text).map(({ label }) => model.labels.indexOf(label));
  same("the list of sure labels", sure, wanted.sure_labels);

  const { slots, ...parsed } = model.parse(text);
  same("the parse", parsed, top);
  sameSpans(slots, wanted.slots, text);
  wanted.slots.forEach(({ name, value, score }, i) => {
    same("a slot", [slots[i].name, slots[i].value], [name, value]);
    near("a slot's score", slots[i].score, score, tolerances.slot);
  });

  for (const { label, words } of wanted.explanations) {
    const found = model.explain(text, label === wanted.label ? undefined : model.labels[label]);
    const explained = [wanted.nfc, model.labels[label], scores[label]];
    same("what is explained", [found.text, found.label, found.score], explained);
    sameSpans(found.words, words, wanted.nfc);
    words.forEach((w, i) => near("a weight", found.words[i].weight, w.weight, tolerances.weight));
  }
}

function correct(model, wanted, tolerances) {
  const options = { keep: wanted.keep, caution: wanted.caution, typing: wanted.typing };
  same("the correction", model.correct(wanted.text, options), wanted.corrected);
  const found = model.posterior(wanted.text, options);
  sameSpans(found, wanted.words, wanted.nfc);
  wanted.words.forEach((word, i) => {
    same(`the change of "${word.text}"`, found[i].change, word.change);
    // Two that are nearly tied may swap, and an unlikely one may be left out.
    const chance = ({ alternatives }, text) =>
      alternatives.reduce((sum, a) => sum + (a.text === text ? a.probability : 0), 0);
    for (const { text } of [...word.alternatives, ...found[i].alternatives]) {
      near(`"${text}"`, chance(found[i], text), chance(word, text), tolerances.probability);
    }
  });
}

async function refused(opening, file) {
  const error = await opening.then(
    () => undefined,
    (error) => error,
  );
  same(`the error for ${file}`, error?.name, "OndeviceError");
}

/** Throws at the first difference, or counts the cases. `locate` gives a file's address. */
export async function conform({ load, loadCorrector }, cases, locate) {
  const passed = { classifiers: 0, correctors: 0 };
  const kinds = { classifiers: [load, classify], correctors: [loadCorrector, correct] };
  for (const [kind, [open, check]] of Object.entries(kinds)) {
    for (const record of cases[kind]) {
      if (!record.engine) {
        await refused(open(locate(record.file)), record.file);
        continue;
      }
      const model = await open(locate(record.file));
      const facts = [record.labels, record.threshold, record.multi_label, record.slots];
      same(record.file, [model.labels, model.threshold, model.multiLabel, model.slotNames], facts);
      for (const wanted of record.cases) {
        try {
          check(model, wanted, cases.tolerances);
        } catch (cause) {
          const text = JSON.stringify(wanted.text.slice(0, 80));
          throw new Error(`${record.file} on ${text}: ${cause.message}`, { cause });
        }
        passed[kind]++;
      }
    }
  }
  for (const { file } of cases.refused) await refused(load(locate(file)), file);
  return passed;
}
