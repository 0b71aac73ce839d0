// Answers to the questions that MCP servers put to the user.
import { create } from "@bufbuild/protobuf";
import { stringify } from "lossless-json";
import { ElicitationAction, type ElicitationAnswer, ElicitationAnswerSchema } from "./gen/turnpike/v1/host_pb.js";

/** A form's fields accept it. `true` accepts a URL or a form's defaults, and `false` declines. */
export type UserAnswer = Record<string, unknown> | boolean | "cancel";

export function answerMessage(questionId: string, answer: UserAnswer): ElicitationAnswer {
  const message = create(ElicitationAnswerSchema, { questionId });
  if (typeof answer === "object" && answer !== null) {
    message.action = ElicitationAction.ACCEPT;
    message.contentJson = stringify(answer) ?? "";
  } else if (typeof answer === "boolean") {
    message.action = answer ? ElicitationAction.ACCEPT : ElicitationAction.DECLINE;
  } else if (answer === "cancel") {
    message.action = ElicitationAction.CANCEL;
  } else {
    throw new TypeError('an answer must be an object, true, false or "cancel"');
  }
  return message;
}
