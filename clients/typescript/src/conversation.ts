import { createHash, randomUUID } from "node:crypto";
import { clone, create, fromJsonString, type MessageInitShape, toJsonString } from "@bufbuild/protobuf";
import { answerMessage, type UserAnswer } from "./answers.js";
import type { TurnEvent } from "./gen/turnpike/v1/event_pb.js";
import { Decision } from "./gen/turnpike/v1/host_pb.js";
import {
  type Media,
  type MediaSchema,
  type Message,
  MessageSchema,
  Role,
  type ToolResultSchema,
} from "./gen/turnpike/v1/message_pb.js";
import { type RunTurnRequest, RunTurnRequestSchema, TurnInputSchema } from "./gen/turnpike/v1/turn_request_pb.js";
import { checkKeys } from "./options.js";

/** Builds each request, and takes in the events of the turn that it is passed to. One turn at a time. */
export class Conversation {
  history: Message[] = [];
  #shared: { profile: string; subject: string; conversationId: string; sessionPermissions: string[] };
  #token = "";
  #files = new Map<string, Uint8Array>();
  #arriving = new Map<string, Uint8Array[]>();
  /** The results in the latest request. They join history with its first event, so a refusal changes nothing. */
  #unsentResults: Message[] = [];

  constructor(profile: string, options: { subject?: string; id?: string } = {}) {
    checkKeys("A conversation", options, ["subject", "id"]);
    const { subject = "", id = randomUUID() } = options;
    this.#shared = { profile, subject, conversationId: id, sessionPermissions: [] };
  }

  /** Empty unless the conversation is paused. */
  get resumeToken(): string {
    return this.#token;
  }

  /** The request for a new turn. Set any other field on it. During a pause, it closes the calls that wait. */
  say(text: string, attachments: MessageInitShape<typeof MediaSchema>[] = []): RunTurnRequest {
    this.#unsentResults = [];
    const input = create(TurnInputSchema, { text, attachments, history: [...this.history] });
    for (const { id, data } of input.attachments) {
      this.#files.set(id || createHash("sha256").update(data).digest("hex"), data);
    }
    const hasInput = text !== "" || attachments.length > 0;
    const resume = hasInput && this.#token ? { token: this.#token } : undefined;
    return create(RunTurnRequestSchema, { ...this.#shared, input, resume });
  }

  /** The request that goes on from a pause. `approvals` are by call id, and `answers` by question id. */
  resume(
    approvals: Record<string, boolean> = {},
    results: MessageInitShape<typeof ToolResultSchema>[] = [],
    answers: Record<string, UserAnswer> = {},
  ): RunTurnRequest {
    const decisions = Object.entries(approvals).map(([callId, approved]) => {
      if (typeof approved !== "boolean") {
        throw new TypeError(`the approval of "${callId}" must be true or false`);
      }
      return { callId, decision: approved ? Decision.APPROVE : Decision.DENY };
    });
    const answerMessages = Object.entries(answers).map(([questionId, answer]) => answerMessage(questionId, answer));
    this.#unsentResults = results.map((value) =>
      create(MessageSchema, { role: Role.TOOL, parts: [{ kind: { case: "toolResult", value } }] }),
    );
    return create(RunTurnRequestSchema, {
      ...this.#shared,
      input: { history: [...this.history, ...this.#unsentResults] },
      resume: { token: this.#token, decisions, answers: answerMessages },
    });
  }

  apply({ event }: TurnEvent): void {
    this.history.push(...this.#unsentResults);
    this.#unsentResults = [];
    switch (event.case) {
      case "message":
        this.history.push(this.#withBytes(event.value));
        break;
      case "compacted":
        for (const { id, data } of this.history.flatMap(files)) this.#files.set(id, data);
        this.history.splice(0, event.value.dropCount, ...event.value.replacement.map((it) => this.#withBytes(it)));
        break;
      case "media": {
        const { id, data, last } = event.value;
        const pieces = [...(this.#arriving.get(id) ?? []), data];
        this.#arriving.set(id, last ? [] : pieces);
        if (last) this.#files.set(id, Buffer.concat(pieces));
        break;
      }
      case "reset":
        this.#arriving.clear();
        break;
      case "done":
        // One that was made up for a lost stream knows nothing of these.
        if (!event.value.usage) break;
        this.#shared.sessionPermissions = event.value.sessionPermissions;
        this.#token = event.value.resumeToken;
        this.#files.clear();
    }
  }

  /** Its history and any pause, in a form that every Turnpike client loads. */
  toJson(): string {
    const saved = create(RunTurnRequestSchema, {
      ...this.#shared,
      input: { history: this.history },
      resume: { token: this.#token },
    });
    return toJsonString(RunTurnRequestSchema, saved);
  }

  static fromJson(json: string): Conversation {
    const saved = fromJsonString(RunTurnRequestSchema, json, { ignoreUnknownFields: true });
    const conversation = new Conversation(saved.profile, { subject: saved.subject, id: saved.conversationId });
    conversation.history = saved.input?.history ?? [];
    conversation.#shared.sessionPermissions = saved.sessionPermissions;
    conversation.#token = saved.resume?.token ?? "";
    return conversation;
  }

  #withBytes(message: Message): Message {
    const whole = clone(MessageSchema, message);
    for (const file of files(whole)) file.data = this.#files.get(file.id) ?? file.data;
    return whole;
  }
}

function files(message: Message): Media[] {
  return message.parts.flatMap(({ kind }) =>
    kind.case === "media" ? [kind.value] : kind.case === "toolResult" ? kind.value.media : [],
  );
}
