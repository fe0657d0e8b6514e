import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

const forbid = (...group) => ({ "no-restricted-imports": ["error", { patterns: [{ group }] }] });

export default defineConfig(
  { ignores: ["dist", ".cache", "src/protocol.generated.ts"] },
  js.configs.recommended,
  {
    files: ["**/*.{ts,tsx}"],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "@typescript-eslint/no-floating-promises": [
        "error",
        { allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: ["it", "describe"] }] },
      ],
    },
  },
  { files: ["src/view/**", "src/common/**"], rules: forbid("vscode", "node:*", "**/host/*") },
  { files: ["src/host/**"], rules: forbid("**/view/*") },
);
