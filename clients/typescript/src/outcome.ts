import { create, fromBinary } from "@bufbuild/protobuf";
import { durationMs } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError, decodeBinaryHeader } from "@connectrpc/connect";
import type { z } from "zod";
import { ErrorReason, ErrorSchema, type Error as Failure } from "./gen/turnpike/v1/error_pb.js";
import type { Done } from "./gen/turnpike/v1/event_pb.js";
import type { Notice } from "./gen/turnpike/v1/notice_pb.js";
import { StopKind } from "./gen/turnpike/v1/stop_pb.js";
import { parseJson } from "./json.js";

/** A refused request or an unfinished turn. */
export class TurnpikeError extends Error {
  override name = "TurnpikeError";
  /** Such as `QUOTA`, or else the stop or the gRPC status. */
  readonly reason: string;
  readonly retryable: boolean;
  readonly retryAfterMs?: number;
  /** Empty for a refused request, which has no turn. */
  readonly turnId: string;
  readonly notices: Notice[];

  constructor(
    failure: Failure,
    otherwise: string,
    readonly done?: Done,
  ) {
    const reason = (failure.reason && ErrorReason[failure.reason]) || otherwise;
    super(`${reason}: ${failure.message}`);
    this.reason = reason;
    this.retryable = failure.retryable;
    this.retryAfterMs = failure.retryAfter && durationMs(failure.retryAfter);
    this.turnId = done?.turnId ?? "";
    this.notices = done?.notices ?? [];
  }
}

export function fromStatus(error: unknown): TurnpikeError {
  const { code, metadata, rawMessage } = ConnectError.from(error);
  const trailer = metadata.get("turnpike-error-bin");
  const failure = trailer
    ? fromBinary(ErrorSchema, decodeBinaryHeader(trailer))
    : create(ErrorSchema, { retryable: code === Code.Unavailable });
  return new TurnpikeError({ ...failure, message: rawMessage }, Code[code].replace(/\B[A-Z]/g, "_$&").toUpperCase());
}

/** The end of a turn, and its validated JSON if it has any. */
export class Result {
  constructor(
    readonly done: Done,
    readonly json?: string,
  ) {}

  get text(): string {
    return this.done.text;
  }

  /** Names the turn in the server's logs and traces. */
  get turnId(): string {
    return this.done.turnId;
  }

  /** What the server did on the host's behalf, in order. */
  get notices(): Notice[] {
    return this.done.notices;
  }

  /** Such as `COMPLETED` or `TOOL`. */
  get stop(): string {
    return StopKind[this.done.stop?.kind ?? 0] ?? "UNKNOWN";
  }

  /** Throws unless the turn completed. */
  orThrow(): this {
    if (this.stop !== "COMPLETED")
      throw new TurnpikeError(this.done.error ?? create(ErrorSchema), this.stop, this.done);
    return this;
  }

  /** The structured answer. Throws unless the turn completed. */
  parse<T>(schema: z.ZodType<T>): T {
    return schema.parse(parseJson(this.orThrow().json ?? this.text));
  }
}
