/** The engine's WebAssembly module: the one inside this package, or one that the host compiled. */
import base64 from "engine.wasm.gz";

import { kindOf, OndeviceError } from "./errors.js";
import { fromBase64 } from "./text.js";

/** A module of one function, which returns a vector. */
const SIMD_PROBE = "AGFzbQEAAAABBQFgAAF7AwIBAAoIAQYAQQD9Dws=";

let compiled: Promise<WebAssembly.Module> | undefined;

/**
 * For a host that compiles no WebAssembly while it runs, such as Cloudflare Workers. Import the
 * bundle's `engine.wasm`, and give that `WebAssembly.Module` here before opening a model.
 */
export function useEngine(engine: object): void {
  // Its type is no narrower, as Node's types lack WebAssembly.
  if (kindOf(engine) !== "a webassembly.module") {
    throw new OndeviceError(
      `The engine is ${kindOf(engine)}. Give engine.wasm as a compiled WebAssembly.Module.`,
    );
  }
  if (!WebAssembly.Module.exports(engine).some(({ name }) => name === "ondevice_open")) {
    throw new OndeviceError("This module is not the engine. Give the bundle's engine.wasm.");
  }
  compiled = Promise.resolve(engine);
}

/** @internal */
export function compiledEngine(): Promise<WebAssembly.Module> {
  return (compiled ??= compile());
}

async function compile(): Promise<WebAssembly.Module> {
  try {
    return await WebAssembly.compile(await unpacked());
  } catch (cause) {
    const message = `The engine cannot start. ${remedy()} The cause was: ${String(cause)}`;
    throw new OndeviceError(message, { cause });
  }
}

/** A `Response` would gather the pieces too, but takes Node longer to load than all the rest. */
async function unpacked(): Promise<Uint8Array<ArrayBuffer>> {
  const packed = fromBase64(base64);
  const bytes = new Uint8Array(new DataView(packed.buffer).getUint32(packed.length - 4, true));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  for (let at = 0, reader = stream.getReader(); at < bytes.length;) {
    const piece = (await reader.read()).value!;
    bytes.set(piece, at);
    at += piece.length;
  }
  return bytes;
}

function remedy(): string {
  const lacking = (what: string) => `It needs ${what}. Use a newer browser or runtime.`;
  if (typeof WebAssembly === "undefined") return "WebAssembly is absent or turned off here.";
  if (!WebAssembly.validate(fromBase64(SIMD_PROBE))) return lacking("WebAssembly SIMD");
  if (typeof DecompressionStream === "undefined") return lacking("DecompressionStream");
  return (
    "It was not allowed to compile. A page's Content-Security-Policy must allow " +
    "'wasm-unsafe-eval'. On a host such as Cloudflare Workers, import the bundle's " +
    "engine.wasm and give it to useEngine first."
  );
}
