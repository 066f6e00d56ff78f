/** Getting a model file's bytes. */
import { kindOf, OndeviceError } from "./errors.js";

/** A file's bytes, its address, or the answer to a `fetch`. In Node, a string may be a path. */
export type Source = string | URL | ArrayBuffer | ArrayBufferView | Blob | Response;

interface Node {
  getBuiltinModule?(name: string): { readFile(path: string | URL): Promise<Uint8Array> };
}

async function download(response: Response): Promise<Uint8Array> {
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

async function fromAddress(address: string): Promise<Uint8Array> {
  // An import of node:fs would trouble every bundler for the web.
  const files = (globalThis as { process?: Node }).process?.getBuiltinModule?.("node:fs/promises");
  if (!files || /^(https?|data|blob):/i.test(address)) return download(await fetch(address));
  return files.readFile(/^file:/i.test(address) ? new URL(address) : address);
}

/** The bytes, and a name for messages if the source has one. */
export async function read(source: Source): Promise<[Uint8Array, string?]> {
  // `instanceof` would miss an object from another frame, or from a test runner's sandbox.
  const kind = kindOf(source);
  // These are copied, as the caller may use them again before the engine has started.
  if (ArrayBuffer.isView(source)) {
    return [new Uint8Array(source.buffer, source.byteOffset, source.byteLength).slice()];
  }
  if (kind.endsWith("arraybuffer")) return [new Uint8Array(source as ArrayBuffer).slice()];
  if (kind === "a blob" || kind === "a file") {
    return [new Uint8Array(await (source as Blob).arrayBuffer()), (source as Partial<File>).name];
  }
  if (!["a string", "a url", "a response"].includes(kind)) {
    throw new OndeviceError(
      `The model is ${kind}. Give its bytes, its URL, a Blob or a Response, or in Node its path.`,
    );
  }
  const response = kind === "a response" ? (source as Response) : undefined;
  const address = response?.url ?? (source as string | URL).toString();
  const name = address.length > 200 ? `${address.slice(0, 200)}…` : address;
  try {
    return [await (response ? download(response) : fromAddress(address)), name];
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause);
    throw new OndeviceError(
      `${name || "The model"} cannot be read: ${reason}. Check where it is, or give its bytes.`,
      { cause },
    );
  }
}
