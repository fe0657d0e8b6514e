// Bundles the extension, its view and the tests into dist/.
import { build } from "esbuild";
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

const node = { bundle: true, platform: "node", target: "node20" };
const shipped = { minify: true, metafile: true, legalComments: "none" };

rmSync("dist", { recursive: true, force: true });
const [host, view] = await Promise.all([
  build({
    ...node,
    ...shipped,
    entryPoints: ["src/host/extension.ts"],
    outdir: "dist",
    external: ["vscode"],
  }),
  build({
    ...shipped,
    bundle: true,
    target: "es2022",
    entryPoints: ["src/view/main.tsx"],
    outdir: "dist/view",
    loader: { ".ttf": "file" },
  }),
  build({
    ...node,
    entryPoints: ["test/**/*.test.ts", "test/*.ts"],
    outdir: "dist/test",
    outbase: "test",
    sourcemap: "inline",
    packages: "external",
  }),
]);

const inputs = Object.keys({ ...host.metafile.inputs, ...view.metafile.inputs });
const packages = new Set(
  inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
);
const notices = [...packages].sort().map((folder) => {
  const licences = readdirSync(folder).filter((name) => /^licen[sc]e/i.test(name));
  return [folder.split("node_modules/").pop(), ...licences.map((name) => readFileSync(`${folder}/${name}`))];
});
writeFileSync("dist/THIRD-PARTY.txt", notices.map((parts) => parts.join("\n\n")).join("\n\n\n"));
copyFileSync("../../LICENSE", "LICENSE");
