import type { SecureClientSessionOptions } from "node:http2";
import { PassThrough } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { create } from "@bufbuild/protobuf";
import { Code, ConnectError, createClient, type Interceptor, type Transport } from "@connectrpc/connect";
import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";
import type { CatalogModel } from "./gen/turnpike/v1/catalog_pb.js";
import { CatalogService } from "./gen/turnpike/v1/catalog_service_pb.js";
import { DoneSchema, type TurnEvent } from "./gen/turnpike/v1/event_pb.js";
import type { RunTurnRequest } from "./gen/turnpike/v1/turn_request_pb.js";
import { TurnService } from "./gen/turnpike/v1/turn_service_pb.js";
import { Host, TURN_OPTIONS, type TurnOptions } from "./host.js";
import { checkKeys } from "./options.js";
import { fromStatus, Result } from "./outcome.js";
import { canGoWithoutToken, follow, prepare } from "./turn.js";

export interface ClientOptions {
  /** Defaults to TURNPIKE_API_KEY. */
  key?: string;
  /** Turns TLS on. `{}` trusts the usual authorities. */
  tls?: SecureClientSessionOptions;
}

const retryReads: Interceptor = (next) => async (request) => {
  for (let wait = 100; ; wait *= 3) {
    try {
      return await next(request);
    } catch (error) {
      const isRead = /^(Get|List|Resolve|Estimate)/.test(request.method.name);
      if (!isRead || wait > 1000 || ConnectError.from(error).code !== Code.Unavailable) throw error;
      await setTimeout(wait);
    }
  }
};

export class Client {
  /** For any other RPC: `createClient(ProfileService, client.transport)`. */
  readonly transport: Transport;
  #sessions: Http2SessionManager;

  constructor(address: string, options: ClientOptions = {}) {
    checkKeys("A client", options, ["key", "tls"]);
    const { key = process.env.TURNPIKE_API_KEY, tls } = options;
    const baseUrl = `${tls ? "https" : "http"}://${address}`;
    const authorize: Interceptor = (next) => (request) => {
      if (key) request.header.set("authorization", `Bearer ${key.trim()}`);
      return next(request);
    };
    this.#sessions = new Http2SessionManager(baseUrl, { pingIntervalMs: 30_000 }, tls);
    this.transport = createGrpcTransport({
      baseUrl,
      sessionManager: this.#sessions,
      interceptors: [authorize, retryReads],
    });
  }

  /** Runs a turn to its end. Once it has started, it is never retried. */
  async run(request: RunTurnRequest, options: TurnOptions = {}): Promise<Result> {
    let done = create(DoneSchema);
    let json: string | undefined;
    for await (const { event } of this.stream(request, options)) {
      if (event.case === "structured" && !event.value.partial) json = event.value.json;
      if (event.case === "done") done = event.value;
    }
    return new Result(done, json);
  }

  /** A turn's events, the last of which is `done`. Leaving the loop cancels the turn. */
  async *stream(given: RunTurnRequest, options: TurnOptions = {}): AsyncGenerator<TurnEvent> {
    const host = new Host(options);
    const request = prepare(given, host, options);
    try {
      yield* this.#send(request, host, options);
    } catch (refusal) {
      if (!canGoWithoutToken(request, refusal)) {
        throw refusal;
      }
      yield* this.#send({ ...request, resume: undefined }, host, options);
    }
  }

  async *#send(request: RunTurnRequest, host: Host, options: TurnOptions): AsyncGenerator<TurnEvent> {
    const turns = createClient(TurnService, this.transport);
    const hooks = host.hooks();
    const outbox = new PassThrough({ objectMode: true });
    outbox.write({ kind: { case: "start", value: { request, hooks } } });
    const open = (signal: AbortSignal) =>
      hooks.length ? turns.runHostedTurn(outbox, { signal }) : turns.runTurn(request, { signal });
    try {
      for await (const event of follow(open, options)) {
        if (event.event.case === "hostRequest") {
          const { id: requestId, question } = event.event.value;
          // Not awaited, so that several questions can be open at once.
          void host.answer(question).then((answer) => {
            if (outbox.writable) {
              outbox.write({ kind: { case: "reply", value: { requestId, answer } } });
            }
          });
        }
        yield event;
      }
    } finally {
      outbox.end();
    }
  }

  /** A detachable turn's events after the one numbered `afterSeq`. */
  attach(
    turnId: string,
    afterSeq = 0,
    options: Pick<TurnOptions, "conversation" | "signal"> & { subject?: string } = {},
  ): AsyncGenerator<TurnEvent> {
    // The options of the turn itself may be passed again.
    checkKeys("attach", options, [...TURN_OPTIONS, "subject"]);
    const turns = createClient(TurnService, this.transport);
    const request = { turnId, afterSeq, subject: options.subject };
    return follow((signal) => turns.attachTurn(request, { signal }), options, turnId);
  }

  /** Stops a turn, whose stream still ends with `done`. */
  async cancel(turnId: string, subject = ""): Promise<void> {
    await createClient(TurnService, this.transport).cancelTurn({ turnId, subject }).catch(refuse);
  }

  /** The catalog's models that meet a CEL condition, page after page. */
  async *models(query: { filter?: string; provider?: string; orderBy?: string } = {}): AsyncGenerator<CatalogModel> {
    let pageToken = "";
    do {
      const page = await createClient(CatalogService, this.transport)
        .listModels({ ...query, pageToken })
        .catch(refuse);
      yield* page.models;
      pageToken = page.nextPageToken;
    } while (pageToken);
  }

  close(): void {
    this.#sessions.abort();
  }
}

function refuse(error: unknown): never {
  throw fromStatus(error);
}
