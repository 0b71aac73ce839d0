import { clone, create } from "@bufbuild/protobuf";
import { DoneSchema, type TurnEvent, TurnEventSchema } from "./gen/turnpike/v1/event_pb.js";
import type { Notice } from "./gen/turnpike/v1/notice_pb.js";
import { StopKind } from "./gen/turnpike/v1/stop_pb.js";
import { ResumeSchema, type RunTurnRequest, RunTurnRequestSchema } from "./gen/turnpike/v1/turn_request_pb.js";
import type { Host, TurnOptions } from "./host.js";
import { schemaJson } from "./json.js";
import { fromStatus, TurnpikeError } from "./outcome.js";

/** A copy of the request, with what the options add to it. */
export function prepare(given: RunTurnRequest, host: Host, { conversation, output }: TurnOptions): RunTurnRequest {
  const request = clone(RunTurnRequestSchema, given);
  request.dynamicTools.push(...host.declarations());
  if (output) {
    request.outputSchemaJson = schemaJson(output);
  }
  // Speech is set on a request after `say` has built it, so `say` could not know that there is new input.
  if (conversation?.resumeToken && request.input?.voice.length) {
    request.resume ??= create(ResumeSchema, { token: conversation.resumeToken });
  }
  return request;
}

/**
 * Whether a refused request is worth sending again with no `resume`. New input needs the token only to close the
 * paused calls, so a bad one must not stop the user from talking.
 */
export function canGoWithoutToken({ resume, input }: RunTurnRequest, refusal: unknown): boolean {
  if (!(refusal instanceof TurnpikeError) || !["BAD_TOKEN", "EXPIRED_TOKEN"].includes(refusal.reason)) {
    return false;
  }
  if (!resume || resume.decisions.length > 0 || resume.answers.length > 0 || !input) {
    return false;
  }
  return input.text !== "" || input.attachments.length > 0 || input.voice.length > 0;
}

/** Passes a stream's events on, and ends them with `done` even if the stream breaks. A refusal is thrown. */
export async function* follow(
  open: (signal: AbortSignal) => AsyncIterable<TurnEvent>,
  { conversation, signal }: TurnOptions,
  knownTurnId = "",
): AsyncGenerator<TurnEvent> {
  const abandoned = new AbortController();
  const signals = signal ? [signal, abandoned.signal] : [abandoned.signal];
  const notices: Notice[] = [];
  let turnId = knownTurnId;
  let last: TurnEvent | undefined;
  try {
    for await (last of open(AbortSignal.any(signals))) {
      const { event } = last;
      if (event.case === "started") {
        turnId = event.value.turnId;
      } else if (event.case === "notice") {
        notices.push(event.value);
      } else if (event.case === "done" && event.value.notices.length === 0) {
        // The `done` of a lost replica lacks them.
        event.value.notices = notices;
      }
      conversation?.apply(last);
      yield last;
    }
  } catch (error) {
    signal?.throwIfAborted();
    if (!last) {
      throw fromStatus(error);
    }
  } finally {
    abandoned.abort();
  }
  if (last?.event.case !== "done") {
    const done = create(DoneSchema, { stop: { kind: StopKind.STREAM_INCOMPLETE }, turnId, notices });
    yield create(TurnEventSchema, { event: { case: "done", value: done } });
  }
}
