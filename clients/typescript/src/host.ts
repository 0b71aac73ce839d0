import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { stringify } from "lossless-json";
import { z } from "zod";
import { answerMessage, type UserAnswer } from "./answers.js";
import type { Conversation } from "./conversation.js";
import { Decision, type Elicitation, Hook, type HostReplySchema, type HostRequest } from "./gen/turnpike/v1/host_pb.js";
import type { ToolCall } from "./gen/turnpike/v1/message_pb.js";
import { PermissionTier, type ToolDeclaration, ToolDeclarationSchema } from "./gen/turnpike/v1/tool_pb.js";
import { parseJson, schemaJson } from "./json.js";
import { checkKeys } from "./options.js";

type Question = HostRequest["question"];
type Answer = MessageInitShape<typeof HostReplySchema>["answer"];
type HookFunction = (question: Question) => Answer | Promise<Answer>;
type Approve = (call: ToolCall) => boolean | undefined | Promise<boolean | undefined>;
type Elicit = (question: Elicitation) => UserAnswer | undefined | Promise<UserAnswer | undefined>;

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
  /** Whether a call that needs approval may run. Only `true` lets it, and `undefined` pauses the turn. */
  approve?: Approve;
  /** The user's answer to an MCP server's question. `undefined` pauses the turn. */
  elicit?: Elicit;
  /** Answers to any other question. */
  hooks?: Partial<Record<Hook, HookFunction>>;
  signal?: AbortSignal;
}

export const TURN_OPTIONS: (keyof TurnOptions)[] = [
  "conversation",
  "tools",
  "output",
  "approve",
  "elicit",
  "hooks",
  "signal",
];
const TOOL_KEYS: (keyof Tool)[] = ["name", "description", "parametersJson", "confirm", "run"];
const LATER: Answer = { case: "later", value: {} };
const HOOK_OF_QUESTION: Record<NonNullable<Question["case"]>, Hook> = {
  runTool: Hook.RUN_TOOL,
  approve: Hook.APPROVE,
  loadTools: Hook.LOAD_TOOLS,
  validate: Hook.VALIDATE,
  judgeEgress: Hook.JUDGE_EGRESS,
  decideCompaction: Hook.DECIDE_COMPACTION,
  elicit: Hook.ELICIT,
};

/** Throw it in a tool to tell the model what went wrong. Anything else that is thrown is logged, and not sent. */
export class ToolError extends Error {
  override name = "ToolError";
}

/** A function as a tool. It may be async. */
export function tool<T>(
  name: string,
  description: string,
  parameters: z.ZodType<T>,
  run: (input: T) => unknown,
  ...unexpected: never[]
): Tool {
  if (unexpected.length > 0) {
    throw new TypeError("tool takes four arguments; for approval, write { ...tool(...), confirm: true }");
  }
  return {
    name,
    description,
    parametersJson: schemaJson(parameters),
    run: (argumentsJson) => run(parseArguments(parameters, argumentsJson)),
  };
}

/** Checks a turn's options, and calls the functions in them. */
export class Host {
  readonly #tools: Map<string, Tool>;
  readonly #hooks: Map<Hook, HookFunction>;
  readonly #approve?: Approve;
  readonly #elicit?: Elicit;

  constructor(options: TurnOptions) {
    checkKeys("A turn", options, TURN_OPTIONS);
    this.#tools = toolsByName(options.tools ?? []);
    this.#hooks = hooksByKind(options.hooks ?? {});
    this.#approve = options.approve ?? undefined;
    if (this.#approve !== undefined && typeof this.#approve !== "function") {
      throw new TypeError("approve must be a function; a tool that needs approval has confirm: true");
    }
    if (this.#approve && this.#hooks.has(Hook.APPROVE)) {
      throw new TypeError("give approve or hooks[Hook.APPROVE], not both");
    }
    this.#elicit = options.elicit ?? undefined;
    if (this.#elicit !== undefined && typeof this.#elicit !== "function") {
      throw new TypeError("elicit must be a function");
    }
    if (this.#elicit && this.#hooks.has(Hook.ELICIT)) {
      throw new TypeError("give elicit or hooks[Hook.ELICIT], not both");
    }
  }

  declarations(): ToolDeclaration[] {
    return [...this.#tools.values()].map(({ name, description, parametersJson, confirm }) => {
      const permissionTier = confirm ? PermissionTier.ALWAYS_CONFIRM : PermissionTier.AUTO;
      return create(ToolDeclarationSchema, { name, description, parametersJson, permissionTier });
    });
  }

  /** The kinds of question that this host answers. */
  hooks(): Hook[] {
    const hooks = new Set(this.#hooks.keys());
    if (this.#tools.size > 0) {
      hooks.add(Hook.RUN_TOOL);
    }
    if (this.#approve) {
      hooks.add(Hook.APPROVE);
    }
    if (this.#elicit) {
      hooks.add(Hook.ELICIT);
    }
    return [...hooks];
  }

  /** Never rejects: a function that fails gives the answer `failed`. */
  async answer(question: Question): Promise<Answer> {
    try {
      return await this.#ask(question);
    } catch (error) {
      return failure(question, error);
    }
  }

  async #ask(question: Question): Promise<Answer> {
    if (question.case === undefined) {
      return LATER;
    }
    if (question.case === "runTool") {
      const tool = this.#tools.get(question.value.name);
      if (tool) {
        return toolAnswer(await tool.run(question.value.argumentsJson));
      }
    }
    if (question.case === "approve" && this.#approve) {
      return approvalAnswer(await this.#approve(question.value));
    }
    if (question.case === "elicit" && this.#elicit) {
      const answer = await this.#elicit(question.value);
      return answer === undefined ? LATER : { case: "elicit", value: answerMessage(question.value.id, answer) };
    }
    const hook = this.#hooks.get(HOOK_OF_QUESTION[question.case]);
    return (await hook?.(question)) ?? LATER;
  }
}

function toolsByName(tools: Tool[]): Map<string, Tool> {
  const byName = new Map<string, Tool>();
  for (const tool of tools) {
    if (typeof tool?.run !== "function") {
      throw new TypeError("each of tools must be a Tool, such as tool() makes");
    }
    // An instance of a class may have fields of its own.
    if (Object.getPrototypeOf(tool) === Object.prototype) {
      checkKeys(`The tool "${tool.name}"`, tool, TOOL_KEYS);
    }
    if (tool.confirm !== undefined && typeof tool.confirm !== "boolean") {
      throw new TypeError(`confirm of the tool "${tool.name}" must be true or false`);
    }
    if (byName.has(tool.name)) {
      throw new TypeError(`two tools are named "${tool.name}"`);
    }
    byName.set(tool.name, tool);
  }
  return byName;
}

function hooksByKind(hooks: NonNullable<TurnOptions["hooks"]>): Map<Hook, HookFunction> {
  const byKind = new Map<Hook, HookFunction>();
  for (const [key, hook] of Object.entries(hooks)) {
    const kind = Number(key);
    if (!Object.values(HOOK_OF_QUESTION).includes(kind)) {
      throw new TypeError(`hooks has the key "${key}", which is not a Hook such as Hook.VALIDATE`);
    }
    if (hook === undefined) {
      continue;
    }
    if (typeof hook !== "function") {
      throw new TypeError(`hooks[Hook.${Hook[kind]}] must be a function`);
    }
    byKind.set(kind, hook);
  }
  return byKind;
}

function parseArguments<T>(parameters: z.ZodType<T>, argumentsJson: string): T {
  const parsed = parameters.safeParse(parseJson(argumentsJson));
  if (!parsed.success) {
    throw new ToolError(`The arguments are not valid:\n${z.prettifyError(parsed.error)}`);
  }
  return parsed.data;
}

function toolAnswer(result: unknown): Answer {
  if (typeof result === "string") {
    return { case: "runTool", value: { value: { case: "text", value: result } } };
  }
  const json = stringify(result) ?? "null";
  return { case: "runTool", value: { value: { case: "resultJson", value: json } } };
}

function approvalAnswer(approved: unknown): Answer {
  if (approved === undefined) {
    return LATER;
  }
  if (typeof approved !== "boolean") {
    throw new TypeError("approve must return true, false or undefined");
  }
  return { case: "approve", value: { decision: approved ? Decision.APPROVE : Decision.DENY } };
}

/** What is thrown can hold secrets, so only the message of a `ToolError` leaves this process. */
function failure(question: Question, error: unknown): Answer {
  const isTool = question.case === "runTool";
  if (!(error instanceof ToolError) || error.cause !== undefined) {
    const culprit = isTool ? `tool ${question.value.name}` : `${question.case} hook`;
    console.error("turnpike: the %s failed:", culprit, error);
  }
  if (error instanceof ToolError) {
    return { case: "failed", value: error.message };
  }
  return { case: "failed", value: isTool ? "The tool failed." : "The hook failed." };
}
