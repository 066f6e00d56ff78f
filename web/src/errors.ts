/** A file or an argument cannot be used. The message gives the cause and the remedy. */
export class OndeviceError extends Error {
  override name = "OndeviceError";
}

/** A value's type, as in "a number" or "null". */
export function kindOf(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  const type = Object.prototype.toString.call(value).slice("[object ".length, -1).toLowerCase();
  return `${/^[aeio]/.test(type) ? "an" : "a"} ${type}`;
}
