import { allocated, type Engine } from "./engine.js";
import { OndeviceError } from "./errors.js";
import { nfc, type Span, spansOf, typedSpansOf } from "./text.js";

export interface Prediction {
  label: string;
  score: number;
  /** Whether the score reaches the model's threshold. */
  sure: boolean;
}

export interface WordWeight extends Span {
  /** How much the label's log-odds fall when the word is taken out. */
  weight: number;
}

export interface Explanation extends Prediction {
  /** The text in Unicode NFC, to which the words' `start` and `end` refer. */
  text: string;
  /** The words that the model read, in order. */
  words: WordWeight[];
}

/** Its `text`, `start` and `end` are of the very string that was parsed. */
export interface Slot extends Span {
  name: string;
  /** Over 0.5, and higher where its name, start and end are likelier to be right. */
  score: number;
  /** The listed value that it means, if any. */
  value: string | null;
}

export interface Parse extends Prediction {
  /** In the text's order. */
  slots: Slot[];
}

const [WEIGHT_BYTES, PREDICTION_BYTES, SLOT_BYTES] = [12, 12, 20];

/** Opened by `load`. It needs no closing. */
export class Classifier {
  readonly labels: readonly string[];
  /** None, unless the model was trained with `--slots`. */
  readonly slotNames: readonly string[];
  /** The score from which an answer is sure. */
  readonly threshold: number;
  /** Whether a text may have several labels. */
  readonly multiLabel: boolean;
  readonly #engine: Engine;
  readonly #model: number;
  readonly #state: number;
  /** Enough of a text for all that the model reads: two characters a byte, of two units each. */
  readonly #units: number;
  #scores: Float32Array = new Float32Array();

  /** @internal */
  constructor(engine: Engine, model: number) {
    const { c } = engine;
    const names = (namer: typeof c.ondevice_label, length: number) =>
      Object.freeze(Array.from({ length }, (_, index) => engine.name(namer, model, index)));
    this.labels = names(c.ondevice_label, c.ondevice_label_count(model));
    this.slotNames = names(c.ondevice_slot_name, c.ondevice_slot_count(model));
    this.threshold = c.ondevice_threshold(model);
    this.multiLabel = c.ondevice_is_multi_label(model) !== 0;
    this.#engine = engine;
    this.#model = model;
    this.#units = 4 * c.ondevice_max_bytes(model);
    this.#state = allocated(c.default_state(model));
  }

  /** The top class, sure or not. */
  predict(text: string): Prediction {
    const scores = this.#run(text);
    return this.#prediction(scores, best(scores));
  }

  /** The top class, with the slots in the text. A model without slots finds none. */
  parse(text: string): Parse {
    const engine = this.#engine;
    const { c, input, output } = engine;
    const composed = nfc(text, this.#units);
    const size = engine.write(composed);
    let [count, room] = [0, -1];
    while (count > room) {
      const at = output.reserve(PREDICTION_BYTES + count * SLOT_BYTES);
      room = Math.floor((output.room - PREDICTION_BYTES) / SLOT_BYTES);
      count = c.ondevice_parse(this.#state, input.pointer, size, at, at + PREDICTION_BYTES, room);
    }
    const end = output.pointer + PREDICTION_BYTES + count * SLOT_BYTES;
    const found = c.memory.buffer.slice(output.pointer, end);
    const [integers, floats] = [new Int32Array(found), new Float32Array(found)];
    const span = typedSpansOf(text, composed);
    const slots = Array.from({ length: count }, (_, i) => {
      const at = (PREDICTION_BYTES + i * SLOT_BYTES) / 4;
      const value = integers[at + 3];
      return {
        name: this.slotNames[integers[at + 2]],
        ...span(integers[at], integers[at + 1]),
        score: floats[at + 4],
        value: value < 0 ? null : engine.name(c.ondevice_slot_value, this.#model, value),
      };
    });
    return { label: this.labels[integers[0]], score: floats[1], sure: integers[2] !== 0, slots };
  }

  /** Every label's probability, in the order of `labels`. */
  scores(text: string): Float32Array {
    return this.#run(text).slice();
  }

  /** The `k` likeliest classes, or all of them, best first. */
  rank(text: string, k: number = this.labels.length): Prediction[] {
    if (!(k >= 1)) throw new OndeviceError(`k is ${String(k)}. Ask for 1 label or more.`);
    const scores = this.#run(text);
    const bestFirst = [...scores.keys()].sort((a, b) => scores[b] - scores[a]);
    return bestFirst.slice(0, k).map((index) => this.#prediction(scores, index));
  }

  /** The sure labels, best first: maybe none, and at most one unless `multiLabel`. */
  predictLabels(text: string): Prediction[] {
    return (this.multiLabel ? this.rank(text) : [this.predict(text)]).filter(({ sure }) => sure);
  }

  /** Each word with its weight for the top class, or for `label`. A word costs one prediction. */
  explain(text: string, label?: string): Explanation {
    text = nfc(text);
    const scores = this.#run(text);
    const index = label === undefined ? best(scores) : this.labels.indexOf(label);
    if (index < 0) {
      const known = this.labels.join(", ").slice(0, 500);
      throw new OndeviceError(`The model has no label "${label}". Use one of: ${known}.`);
    }
    const prediction = this.#prediction(scores, index);

    const { c, input, output } = this.#engine;
    const size = this.#engine.write(text);
    const count = c.ondevice_explain(this.#state, input.pointer, size, index, 0, 0);
    const at = output.reserve(count * WEIGHT_BYTES);
    c.ondevice_explain(this.#state, input.pointer, size, index, at, count);
    const [found, span] = [new DataView(c.memory.buffer, at), spansOf(text)];
    const words = Array.from({ length: count }, (_, i) => ({
      ...span(found.getUint32(i * WEIGHT_BYTES, true), found.getUint32(i * WEIGHT_BYTES + 4, true)),
      weight: found.getFloat32(i * WEIGHT_BYTES + 8, true),
    }));
    return { ...prediction, text, words };
  }

  /** The scores stay in the engine's memory, at one address, until its next call. */
  #run(text: string): Float32Array {
    const { c, input } = this.#engine;
    const size = this.#engine.write(nfc(text, this.#units));
    const at = c.ondevice_scores(this.#state, input.pointer, size);
    if (!this.#scores.length) {
      this.#scores = new Float32Array(c.memory.buffer, at, this.labels.length);
    }
    return this.#scores;
  }

  #prediction(scores: Float32Array, index: number): Prediction {
    const score = scores[index];
    return { label: this.labels[index], score, sure: score >= this.threshold };
  }
}

/** Of equal scores the first wins. */
function best(scores: Float32Array): number {
  let top = 0;
  for (let i = 1; i < scores.length; i++) if (scores[i] > scores[top]) top = i;
  return top;
}
