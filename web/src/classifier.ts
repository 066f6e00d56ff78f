import { allocated, type Engine } from "./engine.js";
import { OndeviceError } from "./errors.js";
import { nfc, type Span, spansOf } from "./text.js";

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

const WEIGHT_BYTES = 12;

/** Opened by `load`. It needs no closing. */
export class Classifier {
  readonly labels: readonly string[];
  /** The score from which an answer is sure. */
  readonly threshold: number;
  /** Whether a text may have several labels. */
  readonly multiLabel: boolean;
  readonly #engine: Engine;
  readonly #state: number;
  /** Enough of a text for all that the model reads: two characters a byte, of two units each. */
  readonly #units: number;
  #scores: Float32Array = new Float32Array();

  /** @internal */
  constructor(engine: Engine, model: number) {
    const { c } = engine;
    const size = engine.output.reserve(4);
    const labels = Array.from({ length: c.ondevice_label_count(model) }, (_, index) =>
      engine.read(c.ondevice_label(model, index, size), engine.integer(size)),
    );
    this.labels = Object.freeze(labels);
    this.threshold = c.ondevice_threshold(model);
    this.multiLabel = c.ondevice_is_multi_label(model) !== 0;
    this.#engine = engine;
    this.#units = 4 * c.ondevice_max_bytes(model);
    this.#state = allocated(c.default_state(model));
  }

  /** The top class, sure or not. */
  predict(text: string): Prediction {
    const scores = this.#run(text);
    return this.#prediction(scores, best(scores));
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
