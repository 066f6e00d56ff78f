/** Draws the answers. Text enters the page only as text nodes, never as markup. */
import type { Classifier, Explanation, Prediction, Slot, WordPosterior } from "../src/index.js";

export function byId<T extends HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function element(tag: string, className: string, ...children: (Node | string)[]) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** Never 100% or 0%, which no score is. */
export function percent(share: number): string {
  return share > 0.9995 ? ">99.9%" : share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

const waiting = (message: string) => element("span", "waiting", message);

/** The sure labels, or the likeliest if there is none. */
export function answerOf(model: Classifier, text: string): Prediction[] {
  const sure = model.predictLabels(text);
  return sure.length ? sure : [model.predict(text)];
}

export function showAnswer(answer?: Prediction[], withoutTypos?: Prediction[]): void {
  const before = withoutTypos?.map(({ label, score }) => `${label} ${percent(score)}`);
  byId("before").textContent = before ? `Without the typos: ${before.join(", ")}` : "";
  if (!answer) return byId("answer").replaceChildren(waiting("It answers at each key."));
  byId("answer").replaceChildren(
    ...answer.map(({ label }) => element("bdi", "label", label)),
    answer[0].sure ? element("span", "sure", "sure") : element("span", "unsure", "not sure"),
  );
}

/** The rows stay from one key to the next, so that they keep the focus and their bars can glide. */
export function showBars(rows: { label: string; score?: number }[], explained?: string): void {
  const bars = byId("bars");
  while (bars.children.length > rows.length) bars.lastElementChild!.remove();
  while (bars.children.length < rows.length) {
    const parts = [element("span", "label"), element("span", "score"), element("span", "track")];
    bars.append(element("button", "bar", ...parts));
  }
  rows.forEach(({ label, score }, i) => {
    const bar = bars.children[i] as HTMLButtonElement;
    bar.value = bar.children[0].textContent = label;
    bar.children[1].textContent = score === undefined ? "" : percent(score);
    bar.style.setProperty("--score", String(score ?? 0));
    bar.setAttribute("aria-pressed", String(label === explained));
  });
}

export function showWeights(explanation?: Explanation): void {
  byId("why").textContent = explanation ? `Why “${explanation.label}”` : "Why";
  if (!explanation) return byId("weights").replaceChildren(waiting("Each word gets a weight."));
  const full = Math.max(1, ...explanation.words.map(({ weight }) => Math.abs(weight)));
  const words = explanation.words.map(({ text, weight }) => {
    const size = Math.abs(weight).toFixed(1);
    const signed = size === "0.0" ? size : (weight > 0 ? "+" : "−") + size;
    const parts = [element("bdi", "", text), element("small", "", signed)];
    const word = element("span", weight < 0 ? "word negative" : "word", ...parts);
    word.style.setProperty("--strength", String(Math.abs(weight) / full));
    return word;
  });
  byId("weights").replaceChildren(...words);
}

export function showSlots(text: string, slots: Slot[]): void {
  const pieces: (Node | string)[] = [];
  let done = 0;
  for (const { name, value, score, start, end } of slots) {
    const meaning = element("small", "", value === null ? name : `${name} = ${value}`);
    const mark = element("mark", "", element("bdi", "", text.slice(start, end)), meaning);
    mark.title = percent(score);
    pieces.push(text.slice(done, start), mark);
    done = end;
  }
  const rest = text.trim() ? text.slice(done) : waiting("Slots are marked here.");
  byId("parsed").replaceChildren(...pieces, rest);
}

export function showCorrections(text: string, words: WordPosterior[]): void {
  const pieces: (Node | string)[] = [];
  let done = 0;
  for (const { start, end, alternatives } of words.filter(({ change }) => change)) {
    const replacement = element("ins", "", alternatives[0].text);
    replacement.title = alternatives.map((a) => `${a.text} ${percent(a.probability)}`).join("\n");
    pieces.push(text.slice(done, start), element("del", "", text.slice(start, end)), replacement);
    done = end;
  }
  const rest = text.trim() ? text.slice(done) : waiting("Misspelled words are corrected here.");
  byId("corrected").replaceChildren(...pieces, rest);
}
