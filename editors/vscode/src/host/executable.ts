/** Finds `seek`. An editor started from a dock often has a bare PATH, so the usual folders count too. */
import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";

export interface Search {
  found?: string;
  tried: string[];
}

export function findSeek(setting: string, path = process.env.PATH ?? "", home = homedir()): Search {
  const windows = process.platform === "win32";
  const usual = [join(home, ".local", "bin"), ...(windows ? [] : ["/opt/homebrew/bin", "/usr/local/bin"])];
  const given = setting
    .trim()
    .replace(/^"(.*)"$/, "$1")
    .replace(/^~(?=[/\\])/, () => home);
  // Only absolute paths: a relative one would let the workspace supply the executable.
  const folders = new Set([...path.split(delimiter), ...usual].filter((folder) => isAbsolute(folder)));
  const tried = given ? [given] : [...folders].map((folder) => join(folder, windows ? "seek.exe" : "seek"));
  return { found: tried.find((file) => isAbsolute(file) && isExecutable(file)), tried };
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
