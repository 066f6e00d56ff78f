/**
 * Between JavaScript's strings and the engine's bytes. TextEncoder would turn half a surrogate
 * pair into U+FFFD, which is a word. Here it keeps its own three bytes, which the engine skips.
 */
import { kindOf, OndeviceError } from "./errors.js";

export const MOST_BYTES_A_UNIT = 3;

/** Ends before a character that joins no other, unless a run of accents is too long for that. */
const PIECE = /.{1,1024}[\p{M}\u1160-\u11ff]{0,1024}/gsu;
const CLUSTER = /.[\p{M}\u1160-\u11ff]{0,2047}/gsu;

/** Of the first `units`. Long text is composed in pieces, as a run of accents takes quadratic time. */
export function nfc(text: unknown, units?: number): string {
  if (typeof text !== "string") {
    throw new OndeviceError(`The text is ${kindOf(text)}. Give a string.`);
  }
  const read = text.slice(0, units);
  return read.length > 1024 ? read.replace(PIECE, compose) : compose(read);
}

function compose(text: string): string {
  const composed = text.normalize();
  // Firefox puts U+FFFD for half a surrogate pair here too.
  return composed.includes("\ufffd") ? text.replace(/\P{Cs}+/gu, (x) => x.normalize()) : composed;
}

/** Returns the number of bytes. */
export function encode(text: string, bytes: Uint8Array, start: number): number {
  let at = start;
  for (let i = 0; i < text.length; i++) {
    const code = text.codePointAt(i)!;
    if (code < 0x80) {
      bytes[at++] = code;
      continue;
    }
    let more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    if (more === 3) i++;
    bytes[at++] = (0xff80 >> more) | (code >> (6 * more));
    while (more--) bytes[at++] = 0x80 | ((code >> (6 * more)) & 0x3f);
  }
  return at - start;
}

export function decode(bytes: Uint8Array, start: number, size: number): string {
  let text = "";
  for (let at = start; at < start + size;) {
    let code = bytes[at++];
    const more = code < 0x80 ? 0 : code < 0xe0 ? 1 : code < 0xf0 ? 2 : 3;
    if (more) code &= 0x3f >> more;
    for (let i = 0; i < more; i++) code = (code << 6) | (bytes[at++] & 0x3f);
    text += String.fromCodePoint(code);
  }
  return text;
}

/** @internal */
export function fromBase64(base64: string) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** A part of a text: `text` is the whole text's `slice(start, end)`. */
export interface Span {
  text: string;
  start: number;
  end: number;
}

/** Turns ranges of a text's bytes, which must come in order, into spans. */
export function spansOf(text: string): (startByte: number, endByte: number) => Span {
  let units = 0;
  let bytes = 0;
  const advance = (byte: number) => {
    while (bytes < byte && units < text.length) {
      const code = text.codePointAt(units)!;
      bytes += code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
      units += code < 0x10000 ? 1 : 2;
    }
    return units;
  };
  return (startByte, endByte) => {
    const [start, end] = [advance(startByte), advance(endByte)];
    return { text: text.slice(start, end), start, end };
  };
}

/** As `spansOf(composed)`, but its spans are of the text as it was before `nfc`. */
export function typedSpansOf(typed: string, composed: string): ReturnType<typeof spansOf> {
  const span = spansOf(composed);
  if (typed.startsWith(composed)) return span;
  const clusters = typed.matchAll(CLUSTER);
  let [typedAt, composedAt, cluster, normal] = [0, 0, "", ""];
  const place = (index: number) => {
    while (index > composedAt + normal.length && typedAt < typed.length) {
      typedAt += cluster.length;
      composedAt += normal.length;
      cluster = clusters.next().value?.[0] ?? "";
      normal = compose(cluster);
    }
    const [before, after] = [normal.slice(0, index - composedAt), normal.slice(index - composedAt)];
    if (cluster.startsWith(before)) return typedAt + before.length;
    // A place within what composing has changed stands for the cluster's end.
    return typedAt + cluster.length - (cluster.endsWith(after) ? after.length : 0);
  };
  return (startByte, endByte) => {
    const found = span(startByte, endByte);
    const [start, end] = [place(found.start), place(found.end)];
    return { text: typed.slice(start, end), start, end };
  };
}
