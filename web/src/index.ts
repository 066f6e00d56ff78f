import { Classifier } from "./classifier.js";
import { Corrector } from "./corrector.js";
import { Engine } from "./engine.js";
import { read, type Source } from "./source.js";

export type { Classifier, Explanation, Parse, Prediction, Slot, WordWeight } from "./classifier.js";
export { useEngine } from "./compiling.js";
export type { Alternative, CorrectOptions, Corrector, WordPosterior } from "./corrector.js";
export { OndeviceError } from "./errors.js";
export type { Source } from "./source.js";
export type { Span } from "./text.js";

/** Opens a `.tflite` or `.onnx` file from `ondevice train`. */
export async function load(source: Source): Promise<Classifier> {
  const [[file, name], engine] = await Promise.all([read(source), Engine.start()]);
  return new Classifier(engine, engine.open(file, "classifier", name));
}

/** Opens the English corrector's file, or one from `ondevice distill`. */
export async function loadCorrector(source: Source): Promise<Corrector> {
  const [[file, name], engine] = await Promise.all([read(source), Engine.start()]);
  return new Corrector(engine, engine.open(file, "corrector", name));
}
