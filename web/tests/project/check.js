import * as ondevice from "ondevice";

import { conform } from "./conform.js";

export async function check() {
  const cases = await (await fetch("/cases/cases.json")).json();
  return conform(ondevice, cases, (file) => `/cases/${file}`);
}
