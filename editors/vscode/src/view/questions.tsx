/** What waits for the user's decision: approvals, and what `/distill` proposes. */
import { useState } from "preact/hooks";
import type { Approval, ApprovalRequest, MemoryEntry } from "../protocol.generated";
import { Icon, Markdown } from "./controls";
import { Diff } from "./Diff";
import { tell } from "./host";
import { focusRequests } from "./store";
import { visible } from "./text";

/** During IME composition, Enter picks a candidate. Safari ends it early, and marks the key 229. */
export const composing = (event: KeyboardEvent) =>
  event.isComposing || (event as { keyCode: number }).keyCode === 229;

export function Question({ request }: { request: ApprovalRequest }) {
  const { item_id, summary, command, diff, always } = request;
  const [reason, setReason] = useState("");
  // A summary that says more than the command, such as that it leaves the sandbox, is the heading.
  const routine = `Run ${command?.trim() ?? ""}`.startsWith(summary.replace(/…$/, ""));
  const answer = (decision: Approval["decision"]) => {
    tell("answer", item_id, { decision, reason: (decision === "deny" && reason.trim()) || undefined });
    focusRequests.value++; // The focused button is about to go.
  };
  return (
    <section class="card question" aria-label="Approval">
      <header>
        <Icon name="shield" />
        <strong role="alert">{routine ? "Run this command?" : visible(summary)}</strong>
      </header>
      {command && <pre class="full-command">{visible(command)}</pre>}
      {diff && <Diff diff={diff} path={/^\+\+\+ (.*)/m.exec(diff)?.[1]} />}
      <div class="padded stack">
        <div class="buttons">
          <button class="primary" onClick={() => answer("allow")}>
            Allow
          </button>
          {always && (
            <button class="secondary" onClick={() => answer("allow_always")}>
              Always allow
            </button>
          )}
          <button class="secondary" onClick={() => answer("deny")}>
            Deny
          </button>
        </div>
        {always && (
          <div class="dim small">
            Always covers <code>{visible(always.join(", "))}</code> in this project.
          </div>
        )}
        <input
          placeholder="Or say what to do instead"
          aria-label="Or say what to do instead"
          value={reason}
          onInput={(event) => setReason(event.currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key === "Enter" && !composing(event) && reason.trim()) answer("deny");
          }}
        />
      </div>
    </section>
  );
}

export function Candidate({ candidate }: { candidate: MemoryEntry }) {
  const [edited, edit] = useState<MemoryEntry | undefined>(undefined);
  const field = (key: "name" | "tagline" | "content", entry: MemoryEntry) => ({
    "aria-label": key,
    value: entry[key],
    onInput: (event: Event) => edit({ ...entry, [key]: (event.currentTarget as HTMLInputElement).value }),
  });
  return (
    <section class="card question" aria-label={`Remember ${candidate.name}`}>
      <header>
        <Icon name="bookmark" />
        <strong>Remember this?</strong>
        <span class="remark clip">{visible(candidate.name)}</span>
      </header>
      <div class="padded stack">
        {edited ? (
          <>
            <input {...field("name", edited)} />
            <input {...field("tagline", edited)} />
            <textarea rows={5} {...field("content", edited)} />
          </>
        ) : (
          <>
            <strong>{visible(candidate.tagline)}</strong>
            <Markdown text={candidate.content} />
          </>
        )}
        <div class="buttons">
          <button
            class="primary"
            onClick={() => tell("settleCandidate", candidate.name, edited ?? candidate)}
          >
            Accept
          </button>
          <button class="secondary" onClick={() => edit(edited ? undefined : candidate)}>
            {edited ? "Reset" : "Edit"}
          </button>
          <button class="secondary" onClick={() => tell("settleCandidate", candidate.name)}>
            Reject
          </button>
        </div>
      </div>
    </section>
  );
}
