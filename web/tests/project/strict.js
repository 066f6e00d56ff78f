import { load } from "./node_modules/ondevice/index.js";

load("/cases/conv-int8-builtin.onnx").catch((error) => document.body.append(error.message));
