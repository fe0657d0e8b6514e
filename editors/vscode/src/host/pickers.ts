/** Choosing a provider, a model, a mode and an effort. */
import * as vscode from "vscode";
import type { ModelInfo, Session } from "../protocol.generated";
import { MODES, tokens } from "../common/wording";
import { setting } from "./backend";
import type { Chat } from "./chat";
import type { Chats } from "./chats";
import type { Models } from "./models";

const PROVIDERS: Record<string, string> = { deepseek: "DeepSeek", kimi: "Kimi", glm: "GLM" };
const EFFORTS: Session["effort"][] = ["off", "low", "high", "max"];

const nameOf = (provider: string) => PROVIDERS[provider] ?? provider;
const marked = (label: string, current: boolean) => `$(${current ? "check" : "blank"}) ${label}`;

export async function pickMode(chat: Chat): Promise<void> {
  const items = Object.entries(MODES).map(([mode, { label, detail }]) => ({
    label: marked(label, mode === chat.session.mode),
    description: detail,
    mode: mode as Session["mode"],
  }));
  const picked = await vscode.window.showQuickPick(items, {
    placeHolder: "What may seek do without asking?",
  });
  if (picked) await chat.request("session/configure", { mode: picked.mode });
}

export async function pickEffort(chat: Chat): Promise<void> {
  const items = EFFORTS.map((effort) => ({ label: marked(effort, effort === chat.session.effort), effort }));
  const picked = await vscode.window.showQuickPick(items, {
    placeHolder: "How hard should the model think?",
  });
  if (picked) await chat.request("session/configure", { effort: picked.effort });
}

export async function pickModel(chats: Chats, models: Models): Promise<void> {
  const chat = await chats.ready();
  const separator = (label: string) => ({ label, kind: vscode.QuickPickItemKind.Separator });
  const items: (vscode.QuickPickItem & { run?: () => Promise<void> })[] = [
    ...models.all.flatMap((model, index) => [
      ...(model.provider === models.all[index - 1]?.provider ? [] : [separator(nameOf(model.provider))]),
      {
        label: marked(model.id, model.id === chat.session.model),
        description: describe(model),
        run: async () => {
          if (model.has_key || (await askForKey(models, model.provider))) await use(chat, models, model);
        },
      },
    ]),
    separator(""),
    {
      label: "$(lightbulb) Reasoning effort…",
      description: chat.session.effort,
      run: () => pickEffort(chat),
    },
    { label: "$(key) Provider and API key…", run: () => connect(chats, models) },
  ];
  await (await vscode.window.showQuickPick(items, { placeHolder: "Choose a model" }))?.run?.();
}

export async function connect(chats: Chats, models: Models): Promise<void> {
  const chat = await chats.ready();
  const firsts = models.all.filter(
    (model) => models.all.find((m) => m.provider === model.provider) === model,
  );
  const items: (vscode.QuickPickItem & { model?: ModelInfo })[] = [
    ...firsts.map((model) => ({ label: nameOf(model.provider), description: model.id, model })),
    { label: "Another server…", description: "Ollama, llama.cpp, vLLM, or any with chat completions" },
  ];
  const picked = await vscode.window.showQuickPick(items, { placeHolder: "Choose a provider" });
  if (!picked) return;
  if (!picked.model) return connectServer(chats, models);
  const { provider } = picked.model;
  if ((await askForKey(models, provider)) && models.find(chat.session.model)?.provider !== provider) {
    await use(chat, models, picked.model);
  }
}

async function connectServer(chats: Chats, models: Models): Promise<void> {
  const ask = (options: vscode.InputBoxOptions) =>
    vscode.window.showInputBox({ title: "Another server", ignoreFocusOut: true, ...options });
  const url = await ask({
    prompt: "Its base URL",
    value: setting("apiUrl") || "http://localhost:11434/v1",
    validateInput: (text) => (/^https?:\/\/\S+$/i.test(text.trim()) ? "" : "Begin with http:// or https://."),
  });
  const model = url && (await ask({ prompt: "The model's name on that server", value: setting("model") }));
  const key = model && (await ask({ prompt: "Its API key, if it needs one", password: true }));
  if (!url || !model || key === undefined) return;
  await models.setKey(models.find(model.trim())?.provider ?? "generic", key);
  const settings = vscode.workspace.getConfiguration("seek");
  await Promise.all([
    settings.update("apiUrl", url.trim(), vscode.ConfigurationTarget.Global),
    settings.update("model", model.trim(), vscode.ConfigurationTarget.Global),
  ]);
  await vscode.commands.executeCommand("seek.restart");
  await (await chats.ready()).request("session/configure", { model: model.trim() });
}

async function askForKey(models: Models, provider: string): Promise<boolean> {
  const key = await vscode.window.showInputBox({
    title: `${nameOf(provider)} API key`,
    prompt: "It is kept in VS Code's secret storage.",
    password: true,
    ignoreFocusOut: true,
  });
  if (key?.trim()) await models.setKey(provider, key.trim());
  return Boolean(key?.trim());
}

async function use(chat: Chat, models: Models, model: ModelInfo): Promise<void> {
  await chat.request("session/configure", { model: model.id });
  await models.prefer(model.id);
}

function describe({ context_window, prices, has_key }: ModelInfo): string {
  const price = prices && `$${prices.cache_miss.toFixed(2)} in, $${prices.output.toFixed(2)} out`;
  return [`${tokens(context_window)} context`, price, !has_key && "needs a key"].filter(Boolean).join(" · ");
}
