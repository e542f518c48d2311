import * as vscode from "vscode";
import { DidSaveTextDocumentNotification } from "vscode-languageclient/node";
import {
  type EventNotice,
  type Protocol,
  PROTOCOL_VERSION,
  type Status,
} from "../generated/protocol";
import { Client, type Handlers } from "./client";
import { locate, ServerMissing } from "./locate";
import { serverPath, storedKeys } from "./settings";

type Requests = Protocol["requests"];
export type ServerState = "starting" | "running" | "stopped" | "missing" | "lost";

// Long enough for the server to stop an agent and put back files that the guard has swapped.
const STOP_TIMEOUT_MS = 15_000;

/** The server process, which serves every folder of the window. */
export class Server {
  readonly output = vscode.window.createOutputChannel("Ralph Server", { log: true });
  state: ServerState = "stopped";
  private client: Client | undefined;
  private changing: Promise<unknown> = Promise.resolve();
  private readonly states = new vscode.EventEmitter<ServerState>();
  private readonly statuses = new vscode.EventEmitter<Status>();
  private readonly events = new vscode.EventEmitter<EventNotice>();
  readonly onState = this.states.event;
  readonly onStatus = this.statuses.event;
  readonly onEvent = this.events.event;

  constructor(
    private readonly secrets: vscode.SecretStorage,
    private readonly handlers: Handlers,
  ) {}

  request<Method extends keyof Requests>(
    method: Method,
    params: Requests[Method]["params"],
  ): Promise<Requests[Method]["result"]> {
    return this.send(method, params) as Promise<Requests[Method]["result"]>;
  }

  /** For a request that the server itself has named. */
  async send(method: string, params: object): Promise<unknown> {
    // Only a command starts a server: a view that refreshes must not revive one that crashes.
    if (!this.client) throw new Error("The server is not running.");
    return this.client.sendRequest(method, params);
  }

  /** Puts the stored keys in force. One that is not stored is as in VS Code's own environment. */
  async sendKeys(client = this.client): Promise<void> {
    await client?.sendRequest("ralph/keys", { keys: await storedKeys(this.secrets) });
  }

  /** For files that the language client does not follow as text. */
  async didSave(uri: vscode.Uri): Promise<void> {
    const textDocument = { uri: uri.toString() };
    await this.client?.sendNotification(DidSaveTextDocumentNotification.type, { textDocument });
  }

  start(): Promise<void> {
    return this.inOrder(async () => {
      if (this.client) return;
      this.enter("starting");
      try {
        this.client = await this.launch();
        this.enter("running");
      } catch (error) {
        this.output.error(String(error));
        this.enter(error instanceof ServerMissing ? "missing" : "stopped");
        throw error;
      }
    });
  }

  stop(): Promise<void> {
    return this.inOrder(async () => {
      const client = this.client;
      this.client = undefined;
      this.enter("stopped");
      await client?.dispose(STOP_TIMEOUT_MS).catch((error: unknown) => {
        this.output.warn(String(error));
      });
    });
  }

  private async launch(): Promise<Client> {
    const { program, version, how } = await locate(serverPath());
    this.output.info(`Starting ralph-server ${version}: ${program}, ${how}`);
    const client = new Client({
      program,
      output: this.output,
      ...this.handlers,
      onLost: () => {
        if (this.client !== client) return;
        this.client = undefined;
        this.enter("lost");
      },
    });
    client.onNotification("ralph/didChangeStatus", (status: Status) => {
      if (this.client === client) this.statuses.fire(status);
    });
    client.onNotification("ralph/event", (notice: EventNotice) => {
      if (this.client === client) this.events.fire(notice);
    });
    await client.start();
    const spoken = client.protocolVersion;
    if (spoken !== PROTOCOL_VERSION) {
      await client.dispose(STOP_TIMEOUT_MS);
      throw new ServerMissing(
        `ralph-server ${version} speaks protocol ${String(spoken)}, and this extension speaks ` +
          `${PROTOCOL_VERSION}. Both should come from the same clone.`,
      );
    }
    await this.sendKeys(client);
    return client;
  }

  private enter(state: ServerState): void {
    this.state = state;
    this.states.fire(state);
  }

  private inOrder(change: () => Promise<void>): Promise<void> {
    const done = this.changing.then(change);
    this.changing = done.catch(() => undefined);
    return done;
  }
}
