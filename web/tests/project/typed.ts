import { type Classifier, load, loadCorrector, OndeviceError, type Prediction } from "ondevice";

const model: Classifier = await load(new Uint8Array());
export const best: Prediction = model.predict("text");
export const weight: number = model.explain("text", best.label).words[0].weight;
export const value: string | null = model.parse("text").slots[0].value;
const corrector = await loadCorrector(new URL("file:///corrector.onnx"));
export const corrected: string = corrector.correct("text", { keep: new Set(["a"]), caution: 0.9 });
export const words = corrector.posterior("text", { typing: true });
export const error: Error = new OndeviceError("message");

// @ts-expect-error A text is a string.
model.predict(1);
// @ts-expect-error A keep list is not one word.
corrector.correct("text", { keep: "word" });
