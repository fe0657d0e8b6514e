/** One VS Code serves all the suites, since starting it is the slow part. */
import { after, before, describe } from "node:test";
import { Editor } from "../support/editor";
import { suite } from "../support/suite";
import { buffers } from "./buffers";
import { chat } from "./chat";
import { firstRun } from "./firstRun";
import { longWork } from "./longWork";
import { review } from "./review";
import { roots, ROOTS } from "./roots";
import { sessions } from "./sessions";

describe("the extension in VS Code", () => {
  const editor = new Editor();
  before(() => editor.start());
  after(() => editor.stop());

  suite(editor, "at work", {}, { ...review, ...chat, ...buffers, ...longWork, ...sessions });
  suite(editor, "with two roots", ROOTS, roots);
  suite(editor, "on its first run", { keyless: true }, firstRun);
});
