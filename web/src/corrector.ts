import { allocated, type Engine } from "./engine.js";
import { kindOf, OndeviceError } from "./errors.js";
import { nfc, type Span, spansOf } from "./text.js";

export interface Alternative {
  text: string;
  probability: number;
}

/** A word, number or punctuation mark, or two words that are likely to be one. */
export interface WordPosterior extends Span {
  /** Whether the first alternative replaces the word. */
  change: boolean;
  /** Best first. The word as typed is one, if it is likely. */
  alternatives: Alternative[];
}

export interface CorrectOptions {
  /** Words to leave as they are typed, in any case and with or without "'s". */
  keep?: readonly string[] | ReadonlySet<string>;
  /** From 0 to 1. A word is replaced only if the replacement is likelier than this. */
  caution?: number;
  /** The text is still being typed, so a word at its very end is left alone. */
  typing?: boolean;
}

/** Opened by `loadCorrector`. It needs no closing. */
export class Corrector {
  readonly #engine: Engine;
  readonly #state: number;
  #kept = "";

  /** @internal */
  constructor(engine: Engine, model: number) {
    this.#engine = engine;
    this.#state = allocated(engine.c.ondevice_corrector_state_new(model));
  }

  /** The text with its misspelled words replaced, in Unicode NFC and otherwise unchanged. */
  correct(text: string, options: CorrectOptions = {}): string {
    const { c, input, output } = this.#engine;
    const settings = this.#apply(options);
    const size = this.#engine.write(nfc(text));
    for (let needed = 2 * size; ;) {
      output.reserve(needed);
      needed = c.correct(
        this.#state,
        input.pointer,
        size,
        ...settings,
        output.pointer,
        output.room,
      );
      if (needed <= output.room) return this.#engine.read(output.pointer, needed);
    }
  }

  /** What each word may stand for. `start` and `end` refer to `text.normalize()`. */
  posterior(text: string, options: CorrectOptions = {}): WordPosterior[] {
    const engine = this.#engine;
    const settings = this.#apply(options);
    text = nfc(text);
    const [size, span] = [engine.write(text), spansOf(text)];
    const words: WordPosterior[] = [];
    engine.listener = {
      word(start, end, change) {
        words.push({ ...span(start, end), change: change !== 0, alternatives: [] });
      },
      alternative(at, bytes, probability) {
        words[words.length - 1].alternatives.push({ text: engine.read(at, bytes), probability });
      },
    };
    engine.c.posterior(this.#state, engine.input.pointer, size, ...settings);
    engine.listener = undefined;
    return words;
  }

  /** Gives the engine the keep list, if it has changed, and returns the other options. */
  #apply(options: unknown): [caution: number, typing: boolean] {
    const remedy = "Give { keep, caution, typing }.";
    if (kindOf(options) !== "an object") {
      throw new OndeviceError(`The options are ${kindOf(options)}. ${remedy}`);
    }
    const {
      keep = [],
      caution = 0,
      typing = false,
      ...unknown
    } = options as Record<string, unknown>;
    for (const name in unknown) {
      throw new OndeviceError(`There is no option "${name}". ${remedy}`);
    }
    if (!(typeof caution === "number" && caution >= 0 && caution <= 1)) {
      const given = typeof caution === "number" ? caution : kindOf(caution);
      throw new OndeviceError(`caution is ${given}. Give a probability from 0 to 1, such as 0.9.`);
    }
    if (typeof typing !== "boolean") {
      throw new OndeviceError(`typing is ${kindOf(typing)}. Give true or false.`);
    }
    const lines = linesOf(keep);
    if (lines !== this.#kept) {
      const { c, input } = this.#engine;
      const size = this.#engine.write(nfc(lines));
      if (c.ondevice_corrector_keep(this.#state, input.pointer, size)) {
        throw new OndeviceError("There is not enough memory. Give a shorter keep list.");
      }
      this.#kept = lines;
    }
    return [caution, typing];
  }
}

function linesOf(keep: unknown): string {
  if (!["an array", "a set"].includes(kindOf(keep))) {
    throw new OndeviceError(`keep is ${kindOf(keep)}. Give an array of words.`);
  }
  const words = [...(keep as Iterable<unknown>)];
  for (const word of words) {
    if (typeof word !== "string") {
      throw new OndeviceError(`keep holds ${kindOf(word)}. Give an array of words, each a string.`);
    }
  }
  return words.join("\n");
}
