/** Draws the answers. Text enters the page only as text nodes, never as markup. */
import type {
  Classifier,
  Explanation,
  Prediction,
  Slot,
  Span,
  WordPosterior,
  WordWeight,
} from "../src/index.js";

/** Of labels or slots, until the reader asks for all. */
export const MOST_LISTED = 12;

/** The blocks that Unicode sets aside for such scripts. */
const RIGHT_TO_LEFT =
  /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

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

const waiting = (...message: (Node | string)[]) => element("span", "waiting", ...message);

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

/** Some names, in a sentence. */
export function listed(names: readonly string[]): (Node | string)[] {
  const shown = names.slice(0, names.length > MOST_LISTED ? MOST_LISTED - 2 : undefined);
  const pieces = shown.flatMap((name) => [", ", element("bdi", "", name)]).slice(1);
  return [
    ...pieces,
    shown.length < names.length ? ` and ${names.length - shown.length} more.` : ".",
  ];
}

/** Says so if `read`, which is what the model reads of `text`, is not all of it. */
export function showUnread(text: string, read: string): void {
  if (read === text) return byId("unread").replaceChildren();
  const count = (part: string) => [...part].length.toLocaleString("en");
  byId("unread").replaceChildren(
    `The model reads only the first ${count(read)} of these ${count(text)} characters, up to “…`,
    element("bdi", "", [...read].slice(-30).join("")),
    "”. All below is about that part.",
  );
}

/** A model reads a flag or a family as several words. Each is shown whole, with their sum. */
function wholeWords({ text, words }: Explanation): WordWeight[] {
  const characters = new Intl.Segmenter().segment(text.slice(0, (words.at(-1)?.end ?? 0) + 50));
  const whole: WordWeight[] = [];
  for (const word of words) {
    const last = characters.containing(word.end - 1)!;
    let { weight } = word;
    let start = characters.containing(word.start)!.index;
    if (start < (whole.at(-1)?.end ?? 0)) {
      const before = whole.pop()!;
      [start, weight] = [before.start, before.weight + weight];
    }
    const end = last.index + last.segment.length;
    whole.push({ text: text.slice(start, end), start, end, weight });
  }
  return whole;
}

/** A box has no direction, so where that matters it gets its words' from a mark on either side. */
function directed(box: Node, words: string, isMixed: boolean): (Node | string)[] {
  const letter = /\p{L}/u.exec(words)?.[0];
  if (!letter || !isMixed) return [box];
  const mark = RIGHT_TO_LEFT.test(letter) ? "\u200f" : "\u200e";
  return [mark, box, mark];
}

export function showWeights(explanation?: Explanation): void {
  byId("why").textContent = explanation ? `Why “${explanation.label}”` : "Why";
  if (!explanation) return byId("weights").replaceChildren(waiting("Each word gets a weight."));
  const words = wholeWords(explanation);
  const isMixed = RIGHT_TO_LEFT.test(explanation.text);
  const full = Math.max(1, ...words.map(({ weight }) => Math.abs(weight)));
  const pieces = words.flatMap(({ text, weight }) => {
    const size = Math.abs(weight).toFixed(1);
    const signed = size === "0.0" ? size : (weight > 0 ? "+" : "−") + size;
    const parts = [element("bdi", "", text), element("small", "", signed)];
    const word = element("span", weight < 0 ? "word negative" : "word", ...parts);
    word.style.setProperty("--strength", String(Math.abs(weight) / full));
    return [...directed(word, text, isMixed), " "];
  });
  byId("weights").replaceChildren(...pieces);
}

/** The text, with each of the spans drawn in its place. */
function marked<T extends Span>(text: string, spans: T[], draw: (span: T) => (Node | string)[]) {
  const pieces = spans.flatMap((span, i) => [
    text.slice(spans[i - 1]?.end, span.start),
    ...draw(span),
  ]);
  return [...pieces, text.slice(spans.at(-1)?.end)];
}

export function showTypos(text: string, typos: Span[]): void {
  const pieces = marked(text, typos, (typo) => [element("u", "", typo.text)]);
  byId("misspelled").replaceChildren(...(typos.length ? pieces : []));
}

export function showSlots(text: string, slots: Slot[], names: readonly string[]): void {
  const isMixed = RIGHT_TO_LEFT.test(text);
  const pieces = marked(text, slots, (slot) => {
    const mark = element("mark", "", slot.text);
    mark.dataset.note = slot.value === null ? slot.name : `${slot.name} = ${slot.value}`;
    mark.dir = "auto";
    mark.title = percent(slot.score);
    return directed(mark, slot.text, isMixed);
  });
  const sought = () =>
    waiting(text.trim() ? "None found. " : "", "It looks for: ", ...listed(names));
  byId("parsed").replaceChildren(...(slots.length ? pieces : [sought()]));
}

export function showCorrections(text: string, words: WordPosterior[]): void {
  const changed = words.filter(({ change }) => change);
  const pieces = marked(text, changed, ({ text: typed, alternatives }) => {
    const [struck, replacement] = [element("del", ""), element("ins", "", alternatives[0].text)];
    struck.dataset.note = typed;
    replacement.title = alternatives.map((a) => `${a.text} ${percent(a.probability)}`).join("\n");
    return [struck, replacement];
  });
  const empty = waiting("Misspelled words are corrected here.");
  byId("corrected").replaceChildren(...(text.trim() ? pieces : [empty]));
}
