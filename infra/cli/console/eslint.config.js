import css from "@eslint/css";
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig([
  // The type checker knows the browser's names, and finds any that is undefined.
  { files: ["*.js"], extends: [js.configs.recommended], rules: { "no-undef": "off" } },
  { files: ["*.ts"], extends: [typescript.configs.recommended] },
  {
    files: ["*.css"],
    language: "css/css",
    extends: [css.configs.recommended],
    rules: {
      "css/use-baseline": [
        "error",
        { allowProperties: ["resize"], allowPropertyValues: { "font-family": ["ui-monospace"] } },
      ],
    },
  },
]);
