// As run_files.py, for onnxruntime-web's WebAssembly build.
const fs = require("node:fs");
const ort = require("onnxruntime-web");

async function main() {
  ort.env.wasm.numThreads = 1;
  const job = JSON.parse(fs.readFileSync(0, "utf8"));
  const results = [];
  for (const path of job.files) {
    const session = await ort.InferenceSession.create(fs.readFileSync(path));
    const answers = [];
    for (const hex of job.texts) {
      const bytes = Uint8Array.from(Buffer.from(hex, "hex"));
      const outputs = await session.run({ text: new ort.Tensor("uint8", bytes, [1, bytes.length]) });
      answers.push(session.outputNames.map((name) => Array.from(outputs[name].data, Number)));
    }
    results.push(answers);
  }
  console.log(JSON.stringify(results));
}

main();
