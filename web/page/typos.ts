/** The slider's typos. */
import type { Span } from "../src/index.js";

const WORD = /\p{L}[\p{L}\p{M}]*/gu;
const LETTER = /\p{L}\p{M}*/gu;
const SHORTEST = 3;
const GOLDEN_RATIO = 0.6180339887;

/** A number from 0 to 1 that looks random, and depends only on the arguments. */
function draw(...numbers: number[]): number {
  let hash = 0x9e3779b9;
  for (const number of [...numbers, 0]) {
    hash = Math.imul(hash ^ number, 0x85ebca6b);
    hash ^= hash >>> 15;
  }
  return (hash >>> 0) / 2 ** 32;
}

/**
 * Drops, doubles or swaps a letter inside about `rate` of the words of three letters or more.
 * A word's fate depends on its place, so typing on or raising the rate keeps the earlier typos.
 */
export function misspell(
  text: string,
  rate: number,
  seed: number,
): { text: string; typos: Span[] } {
  const typos: Span[] = [];
  let [place, grown] = [0, 0];
  const misspelled = text.replace(WORD, (word, index: number) => {
    const letters = [...word.match(LETTER)!];
    if (letters.length < SHORTEST) return word;
    // Steps of the golden ratio spread the typos evenly, even over a few words.
    if ((draw(seed) + ++place * GOLDEN_RATIO) % 1 >= rate) return word;
    const at = 1 + Math.floor(draw(seed, place, 1) * (letters.length - 2));
    const [letter, next, kind] = [letters[at], letters[at + 1], draw(seed, place, 2)];
    if (kind < 1 / 3) letters.splice(at, 1);
    else if (kind < 2 / 3 || letter === next) letters.splice(at, 0, letter);
    else letters.splice(at, 2, next, letter);
    const [typo, start] = [letters.join("").normalize(), index + grown];
    typos.push({ text: typo, start, end: start + typo.length });
    grown += typo.length - word.length;
    return typo;
  });
  return { text: misspelled, typos };
}
