import { clone, create, type MessageInitShape } from "@bufbuild/protobuf";
import { stringify } from "lossless-json";
import type { z } from "zod";
import type { Conversation } from "./conversation.js";
import { Decision, Hook, type HostReplySchema, type HostRequest } from "./gen/turnpike/v1/host_pb.js";
import type { ToolCall } from "./gen/turnpike/v1/message_pb.js";
import { PermissionTier, ToolDeclarationSchema } from "./gen/turnpike/v1/tool_pb.js";
import { type RunTurnRequest, RunTurnRequestSchema } from "./gen/turnpike/v1/turn_request_pb.js";
import { parseAs, schemaJson } from "./json.js";

type Answer = MessageInitShape<typeof HostReplySchema>["answer"];
type Hooks = Partial<Record<Hook, (question: HostRequest["question"]) => Answer | Promise<Answer>>>;

export interface Tool {
  name: string;
  description: string;
  parametersJson: string;
  /** Every call needs approval. */
  confirm?: boolean;
  run(argumentsJson: string): unknown;
}

export interface TurnOptions {
  conversation?: Conversation;
  tools?: Tool[];
  /** The type of a structured answer. */
  output?: z.ZodType;
  /** Whether a call may run. `undefined` pauses the turn. */
  approve?: (call: ToolCall) => boolean | undefined | Promise<boolean | undefined>;
  /** Answers to any other question. */
  hooks?: Hooks;
  signal?: AbortSignal;
}

/** A function as a tool. It may be async, and what it throws goes to the model as an error. */
export function tool<T>(name: string, description: string, parameters: z.ZodType<T>, run: (input: T) => unknown): Tool {
  return { name, description, parametersJson: schemaJson(parameters), run: (json) => run(parseAs(parameters, json)) };
}

export function prepare(request: RunTurnRequest, { tools = [], output }: TurnOptions): RunTurnRequest {
  const whole = clone(RunTurnRequestSchema, request);
  whole.dynamicTools.push(
    ...tools.map(({ name, description, parametersJson, confirm }) =>
      create(ToolDeclarationSchema, {
        name,
        description,
        parametersJson,
        permissionTier: confirm ? PermissionTier.ALWAYS_CONFIRM : PermissionTier.AUTO,
      }),
    ),
  );
  if (output) whole.outputSchemaJson = schemaJson(output);
  return whole;
}

export function hooksOf({ tools = [], approve, hooks = {} }: TurnOptions): Hook[] {
  return [
    ...(tools.length ? [Hook.RUN_TOOL] : []),
    ...(approve ? [Hook.APPROVE] : []),
    ...Object.keys(hooks).map(Number),
  ];
}

export async function answer({ question }: HostRequest, { tools, approve, hooks }: TurnOptions): Promise<Answer> {
  const later = { case: "later", value: {} } as const;
  try {
    const tool = tools?.find(({ name }) => question.case === "runTool" && name === question.value.name);
    if (question.case === "runTool" && tool) {
      const result = await tool.run(question.value.argumentsJson);
      const value =
        typeof result === "string"
          ? { case: "text" as const, value: result }
          : { case: "resultJson" as const, value: stringify(result) ?? "null" };
      return { case: "runTool", value: { value } };
    }
    if (question.case === "approve" && approve) {
      const yes = await approve(question.value);
      return yes === undefined
        ? later
        : { case: "approve", value: { decision: yes === true ? Decision.APPROVE : Decision.DENY } };
    }
    const name = question.case?.replace(/[A-Z]/g, "_$&").toUpperCase() as keyof typeof Hook;
    return (await hooks?.[Hook[name]]?.(question)) ?? later;
  } catch (error) {
    return { case: "failed", value: String(error) };
  }
}
