/** The files that a turn changed, for the card at its end. */
import type { FileDiff } from "../protocol.generated";
import type { FileSummary, TurnChanges } from "../shared/messages";
import { diffStat } from "../shared/wording";
import type { Chat } from "./chat";
import { failureOf } from "./server";

const MOST_DIFFED = 200; // Past this, the files are listed without their line counts.

export async function changesOf(chat: Chat, turn: number): Promise<TurnChanges> {
  const [{ changes }, { checkpoints }] = await Promise.all([
    chat.request("change/list", { turn }),
    chat.request("checkpoint/list", {}),
  ]);
  const listed = new Map<string, FileSummary>();
  for (const { files, undone, uncertain = false } of changes) {
    for (const file of files) {
      const earlier = listed.get(file.path)?.undone ?? undone;
      const state = earlier === undone ? undone : "partial";
      listed.set(file.path, { ...file, added: 0, removed: 0, undone: state, uncertain });
    }
  }
  const checkpoint = checkpoints.find((each) => each.turn === turn);
  const onlyEdits = changes.length > 0 && changes.every(({ source }) => source === "edit");
  const gaps = checkpoint?.coverage === "full" || onlyEdits ? undefined : checkpoint;
  if (listed.size > MOST_DIFFED) return { files: [...listed.values()], gaps };

  const { files } = await chat.request("change/diff", { turn });
  const summarise = async ({ path, kind, hunks, uncertain = false }: FileDiff): Promise<FileSummary> => {
    const live = hunks.filter(({ undone }) => !undone);
    let undone: FileSummary["undone"] =
      live.length === hunks.length ? "none" : live.length ? "partial" : "all";
    if (!hunks.length) undone = listed.get(path)?.undone ?? "none";
    // A change that is partly undone doesn't say in which files, and this one has no hunks to tell by.
    if (!hunks.length && undone === "partial") undone = (await stands(chat, turn, path)) ? "none" : "all";
    return { path, kind, uncertain, undone, ...diffStat(live.map(({ diff }) => diff).join("")) };
  };
  return { gaps, files: await Promise.all(files.map(summarise)) };
}

const stands = (chat: Chat, turn: number, path: string) =>
  chat.request("change/undo", { turn, path, dry_run: true }).then(
    () => true,
    (error: unknown) => failureOf(error).kind !== "nothing_to_do",
  );
