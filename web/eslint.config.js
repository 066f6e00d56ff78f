import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

export default defineConfig(
  js.configs.recommended,
  {
    files: ["**/*.ts"],
    extends: [ts.configs.recommended],
  },
  // tsc checks the names in these, with the types of Node and of the browser.
  { files: ["**/*.js"], rules: { "no-undef": "off" } },
);
