/** The page that shows a model. `ondevice bundle` puts it into one file with its contents. */
import {
  type Classifier,
  type Corrector,
  type Explanation,
  load,
  loadCorrector,
} from "../src/index.js";
import { fromBase64, nfc } from "../src/text.js";
import { misspell } from "./typos.js";
import {
  answerOf,
  byId,
  element,
  listed,
  MOST_LISTED,
  percent,
  showAnswer,
  showBars,
  showCorrections,
  showSlots,
  showTypos,
  showUnread,
  showWeights,
} from "./views.js";

interface Contents {
  name: string;
  model: string; // in base64, as is the corrector
  corrector?: string;
  examples: string[];
  notices: string;
}

const BARS = 8; // of a model with too many labels to list

function describe(model: Classifier, bytes: number): void {
  const kind = model.multiLabel ? "labels, any number to a text" : "labels";
  const size = Math.round(bytes / 1000).toLocaleString("en");
  byId("facts").textContent = `${model.labels.length} ${kind} · ${size} kB`;
  const task = model.multiLabel ? "finds any of" : "sorts it into one of";
  byId("hint").append(`Type a message, and the model ${task}: `, ...listed(model.labels));
  const canBeSure = model.threshold <= 1;
  byId("bars").classList.toggle("marked", canBeSure);
  byId("bars").style.setProperty("--threshold", String(model.threshold));
  byId("threshold").textContent = canBeSure
    ? `An answer is sure from the mark, at ${percent(model.threshold)}.`
    : "This model has no threshold, so it is never sure.";
}

/** The text up to the last word that the model reads, if more words follow. */
function partRead(model: Classifier, { text, words }: Explanation): string {
  const end = words.at(-1)?.end ?? 0;
  const next = text.slice(end).trimStart().slice(0, 20);
  return model.explain(next).words.length ? text.slice(0, end) : text;
}

function listen(model: Classifier, corrector: Corrector | undefined, examples: string[]): void {
  const [box, slider] = [byId<HTMLTextAreaElement>("text"), byId<HTMLInputElement>("typos")];
  let seed = 0;
  let chosen: string | undefined;
  let showsAll = model.labels.length <= MOST_LISTED;
  let typing = false; // An example is finished, and so is a text that is being given typos.

  function update(): void {
    const typed = nfc(box.value);
    const { text, typos } = misspell(typed, slider.valueAsNumber / 100, seed);
    byId("rate").textContent = `${slider.value}%`;
    slider.setAttribute("aria-valuetext", `${slider.value}% of the words`);
    byId<HTMLButtonElement>("shuffle").disabled = !slider.valueAsNumber;
    byId("more").textContent = showsAll ? "Show fewer" : `Show all ${model.labels.length} labels`;

    const explanation = classify(text, typed);
    showWeights(explanation);
    const read = explanation ? partRead(model, explanation) : text;
    showUnread(text, read);
    showTypos(
      read,
      typos.filter(({ end }) => end <= read.length),
    );
    if (corrector) showCorrections(read, corrector.posterior(read, { typing }));
    showSlots(read, model.parse(text).slots, model.slotNames);
  }

  /** Shows the answer and the scores, and explains the chosen label, unless the text is blank. */
  function classify(text: string, withoutTypos: string): Explanation | undefined {
    const bars = showsAll ? model.labels.length : BARS;
    if (!text.trim()) {
      showAnswer();
      showBars(model.labels.slice(0, bars).map((label) => ({ label })));
      return;
    }
    const answer = answerOf(model, text);
    const ranked = model.rank(text, Math.max(bars, answer.length));
    if (!ranked.some(({ label }) => label === chosen)) chosen = undefined;
    const explanation = model.explain(text, chosen);
    showAnswer(answer, text === withoutTypos ? undefined : answerOf(model, withoutTypos));
    showBars(ranked, explanation.label);
    return explanation;
  }

  function type(text: string): void {
    [box.value, chosen, typing] = [text, undefined, false];
    update();
  }

  box.oninput = () => {
    [chosen, typing] = [undefined, box.selectionEnd === box.value.length];
    update();
  };
  slider.oninput = () => {
    typing = false;
    update();
  };
  byId("shuffle").onclick = () => {
    [seed, typing] = [seed + 1, false];
    update();
  };
  byId("more").hidden = showsAll;
  byId("more").onclick = () => {
    showsAll = !showsAll;
    update();
  };
  byId("bars").onclick = ({ target }) => {
    chosen = (target as Element).closest("button")?.value;
    update();
  };
  for (const example of examples) {
    const button = element("button", "", example);
    button.onclick = () => type(example);
    byId("examples").append(button);
  }
  byId("slots").hidden = !model.slotNames.length;
  byId("spelling").hidden = !corrector;
  type(examples[0] ?? "");
  document.querySelector("main")!.hidden = false;
  box.focus({ preventScroll: true });
}

try {
  const contents = JSON.parse(byId("contents").textContent) as Contents;
  byId("name").textContent = document.title = contents.name;
  byId("notices").textContent = contents.notices;
  const file = fromBase64(contents.model);
  const model = await load(file);
  const corrector = contents.corrector
    ? await loadCorrector(fromBase64(contents.corrector))
    : undefined;
  describe(model, file.length);
  listen(model, corrector, contents.examples);
} catch (error) {
  byId("failure").textContent = error instanceof Error ? error.message : String(error);
  byId("failure").hidden = false;
}
