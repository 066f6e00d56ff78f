/**
 * The engine, as WebAssembly. Its memory can grow but never shrink, so each model has an instance
 * of its own, and the garbage collector frees the two together.
 */
import { compiledEngine } from "./compiling.js";
import { OndeviceError } from "./errors.js";
import { decode, encode, MOST_BYTES_A_UNIT } from "./text.js";

type Pointer = number;
type Opener = (file: Pointer, size: number, model: Pointer, message: Pointer) => number;
type Namer = (model: Pointer, index: number, size: Pointer) => Pointer;

/** From ondevice.h and glue.c. */
interface Exports {
  memory: WebAssembly.Memory;
  _initialize(): void;
  malloc(size: number): Pointer;
  free(pointer: Pointer): void;
  ondevice_open: Opener;
  ondevice_label_count(model: Pointer): number;
  ondevice_label: Namer;
  ondevice_threshold(model: Pointer): number;
  ondevice_is_multi_label(model: Pointer): number;
  ondevice_max_bytes(model: Pointer): number;
  default_state(model: Pointer): Pointer;
  ondevice_scores(state: Pointer, text: Pointer, size: number): Pointer;
  ondevice_explain(
    state: Pointer,
    text: Pointer,
    size: number,
    label: number,
    words: Pointer,
    room: number,
  ): number;
  ondevice_slot_count(model: Pointer): number;
  ondevice_slot_name: Namer;
  ondevice_slot_value: Namer;
  ondevice_parse(
    state: Pointer,
    text: Pointer,
    size: number,
    prediction: Pointer,
    slots: Pointer,
    room: number,
  ): number;
  ondevice_corrector_open: Opener;
  ondevice_corrector_state_new(model: Pointer): Pointer;
  ondevice_corrector_keep(state: Pointer, lines: Pointer, size: number): number;
  correct(
    state: Pointer,
    text: Pointer,
    size: number,
    caution: number,
    typing: boolean,
    out: Pointer,
    room: number,
  ): number;
  posterior(state: Pointer, text: Pointer, size: number, caution: number, typing: boolean): void;
}

export interface Listener {
  word(start: number, end: number, change: number): void;
  alternative(text: Pointer, size: number, probability: number): void;
}

export type Kind = "classifier" | "corrector";

const OTHER_KIND = {
  classifier: "The file is a spelling corrector. Open it with loadCorrector.",
  corrector: "The file is a classifier. Open it with load.",
};

/** What the engine allocated, which is 0 if it could not. */
export function allocated(pointer: Pointer): Pointer {
  if (!pointer) throw new OndeviceError("There is not enough memory. Give a smaller text or file.");
  return pointer;
}

/** A block of the engine's memory that is used again for each call. */
class Scratch {
  pointer: Pointer = 0;
  room = 0;

  constructor(private readonly c: Exports) {}

  reserve(size: number): Pointer {
    if (size > this.room || !this.pointer) {
      this.c.free(this.pointer);
      this.pointer = this.room = 0;
      const room = Math.max(size, 4096);
      this.pointer = allocated(room < 2 ** 31 ? this.c.malloc(room) : 0);
      this.room = room;
    }
    return this.pointer;
  }
}

export class Engine {
  readonly input: Scratch;
  readonly output: Scratch;
  listener: Listener | undefined;
  private view = new Uint8Array();

  private constructor(readonly c: Exports) {
    c._initialize();
    this.input = new Scratch(c);
    this.output = new Scratch(c);
  }

  static async start(): Promise<Engine> {
    const js: Listener = {
      word: (...found) => engine.listener?.word(...found),
      alternative: (...found) => engine.listener?.alternative(...found),
    };
    const module = await compiledEngine();
    const instance = await WebAssembly.instantiate(module, { js: { ...js } });
    const engine: Engine = new Engine(instance.exports as unknown as Exports);
    return engine;
  }

  /** The whole memory. When that grows, earlier views of it become empty. */
  get bytes(): Uint8Array {
    if (!this.view.length) this.view = new Uint8Array(this.c.memory.buffer);
    return this.view;
  }

  integer(at: Pointer): number {
    return new DataView(this.bytes.buffer).getUint32(at, true);
  }

  /** Puts a text at `input.pointer`, and returns its size. */
  write(text: string): number {
    const at = this.input.reserve(MOST_BYTES_A_UNIT * text.length);
    return encode(text, this.bytes, at);
  }

  read(text: Pointer, size: number): string {
    return decode(this.bytes, text, size);
  }

  /** A model's label, slot name or value. It overwrites `output`. */
  name(namer: Namer, model: Pointer, index: number): string {
    const size = this.output.reserve(4);
    return this.read(namer(model, index, size), this.integer(size));
  }

  /** Returns the model. `name` says where the file is from, if that is known. */
  open(file: Uint8Array, kind: Kind, name?: string): Pointer {
    const copy = new Scratch(this.c);
    const [at, model] = [copy.reserve(file.length), this.output.reserve(8)];
    this.bytes.set(file, at);
    const openers = [this.c.ondevice_open, this.c.ondevice_corrector_open];
    const [wanted, other] = kind === "classifier" ? openers : openers.reverse();
    if (wanted(at, file.length, model, model + 4)) {
      const start = this.integer(model + 4);
      const reason = this.read(start, this.bytes.indexOf(0, start) - start);
      const message = other(at, file.length, model, 0) ? reason : OTHER_KIND[kind];
      throw new OndeviceError(name ? `${name}: ${message}` : message);
    }
    this.c.free(at);
    return this.integer(model);
  }
}
