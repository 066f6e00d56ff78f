import { classifier } from "./bundled.js";
import engine from "./engine.wasm";
import { useEngine } from "./index.js";
import text from "./text.txt";

export default {
  async test() {
    const refusal = await classifier().catch((error) => error.message);
    useEngine(engine);
    console.log(JSON.stringify({ refusal, parse: (await classifier()).parse(text) }));
  },
};
