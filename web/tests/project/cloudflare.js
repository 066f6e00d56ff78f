import engine from "./engine.wasm";
import model from "./model.bin";
import { load, useEngine } from "./ondevice.js";
import text from "./text.txt";

export default {
  async test() {
    const refusal = await load(model).catch((error) => error.message);
    useEngine(engine);
    console.log(JSON.stringify({ refusal, parse: (await load(model)).parse(text) }));
  },
};
