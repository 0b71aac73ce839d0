import type { SecureClientSessionOptions } from "node:http2";
import { PassThrough } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { create } from "@bufbuild/protobuf";
import { Code, ConnectError, createClient, type Interceptor, type Transport } from "@connectrpc/connect";
import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";
import type { CatalogModel } from "./gen/turnpike/v1/catalog_pb.js";
import { CatalogService } from "./gen/turnpike/v1/catalog_service_pb.js";
import { DoneSchema, type TurnEvent, TurnEventSchema } from "./gen/turnpike/v1/event_pb.js";
import { StopKind } from "./gen/turnpike/v1/stop_pb.js";
import type { RunTurnRequest } from "./gen/turnpike/v1/turn_request_pb.js";
import { TurnService } from "./gen/turnpike/v1/turn_service_pb.js";
import { answer, hooksOf, prepare, type TurnOptions } from "./host.js";
import { fromStatus, Result } from "./outcome.js";

export interface ClientOptions {
  /** Defaults to TURNPIKE_API_KEY. */
  key?: string;
  /** Turns TLS on. `{}` trusts the usual authorities. */
  tls?: SecureClientSessionOptions;
}

const INCOMPLETE = create(DoneSchema, { stop: { kind: StopKind.STREAM_INCOMPLETE } });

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

  constructor(address: string, { key = process.env.TURNPIKE_API_KEY, tls }: ClientOptions = {}) {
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

  /** Runs a turn to its end. It is never retried. */
  async run(request: RunTurnRequest, options: TurnOptions = {}): Promise<Result> {
    let [done, json]: [typeof INCOMPLETE, string?] = [INCOMPLETE];
    for await (const { event } of this.stream(request, options)) {
      if (event.case === "structured" && !event.value.partial) json = event.value.json;
      if (event.case === "done") done = event.value;
    }
    return new Result(done, json);
  }

  /** A turn's events, the last of which is `done`. Leaving the loop cancels the turn. */
  async *stream(given: RunTurnRequest, options: TurnOptions = {}): AsyncGenerator<TurnEvent> {
    const [turns, request, hooks] = [
      createClient(TurnService, this.transport),
      prepare(given, options),
      hooksOf(options),
    ];
    const outbox = new PassThrough({ objectMode: true });
    outbox.write({ kind: { case: "start", value: { request, hooks } } });
    const open = (signal: AbortSignal) =>
      hooks.length ? turns.runHostedTurn(outbox, { signal }) : turns.runTurn(request, { signal });
    try {
      for await (const event of follow(open, options)) {
        if (event.event.case === "hostRequest") {
          const requestId = event.event.value.id;
          void answer(event.event.value, options).then(
            (answer) => outbox.writable && outbox.write({ kind: { case: "reply", value: { requestId, answer } } }),
          );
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
    return follow(
      (signal) =>
        createClient(TurnService, this.transport).attachTurn(
          { turnId, afterSeq, subject: options.subject },
          { signal },
        ),
      options,
    );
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

async function* follow(
  open: (signal: AbortSignal) => AsyncIterable<TurnEvent>,
  { conversation, signal }: TurnOptions,
): AsyncGenerator<TurnEvent> {
  const abandoned = new AbortController();
  let last: TurnEvent | undefined;
  try {
    for await (last of open(AbortSignal.any(signal ? [signal, abandoned.signal] : [abandoned.signal]))) {
      conversation?.apply(last);
      yield last;
    }
  } catch (error) {
    signal?.throwIfAborted();
    if (!last) refuse(error);
  } finally {
    abandoned.abort();
  }
  if (last?.event.case !== "done") yield create(TurnEventSchema, { event: { case: "done", value: INCOMPLETE } });
}

function refuse(error: unknown): never {
  throw fromStatus(error);
}
