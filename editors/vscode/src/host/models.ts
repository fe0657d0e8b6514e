/** The models and their keys. A key lives in SecretStorage, and reaches the server only by `auth/set`. */
import * as vscode from "vscode";
import type { ModelInfo } from "../protocol.generated";
import type { Backend } from "./backend";
import type { Server } from "./server";

const KEYS = "keys";
const PREFERRED = "model";

export class Models {
  all: ModelInfo[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly backend: Backend,
    private readonly secrets: vscode.SecretStorage,
    private readonly memory: vscode.Memento,
  ) {
    backend.preparations.push(async (server) => {
      for (const [provider, api_key] of Object.entries(backend.demo ? {} : await this.keys())) {
        // A provider that has left config.json must not keep seek from starting.
        await server.request("auth/set", { provider, api_key }).catch(() => undefined);
      }
      await this.refresh(server);
    });
  }

  find(id: string | undefined): ModelInfo | undefined {
    return this.all.find((model) => model.id === id);
  }

  /** The last one picked, for new chats. */
  get preferred(): string | undefined {
    return this.find(this.memory.get(PREFERRED))?.id;
  }

  async prefer(id: string | undefined): Promise<void> {
    await this.memory.update(PREFERRED, id);
  }

  async setKey(provider: string, api_key: string): Promise<void> {
    const server = await this.backend.ready();
    await server.request("auth/set", { provider, api_key });
    await this.secrets.store(KEYS, JSON.stringify({ ...(await this.keys()), [provider]: api_key }));
    await this.refresh(server);
  }

  async forgetKeys(): Promise<void> {
    const providers = Object.keys(await this.keys());
    await this.secrets.delete(KEYS);
    const server = await this.backend.ready();
    for (const provider of providers) await server.request("auth/set", { provider, api_key: "" });
    await this.refresh(server);
  }

  private async keys(): Promise<Record<string, string>> {
    return JSON.parse((await this.secrets.get(KEYS)) ?? "{}") as Record<string, string>;
  }

  private async refresh(server: Server): Promise<void> {
    this.all = (await server.request("model/list", {})).models;
    this.changed.fire();
  }
}
