export type { UserAnswer } from "./answers.js";
export { Client, type ClientOptions } from "./client.js";
export { Conversation } from "./conversation.js";
export { type Tool, ToolError, type TurnOptions, tool } from "./host.js";
export { Result, TurnpikeError } from "./outcome.js";
