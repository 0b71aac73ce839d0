import { isInteger, parse } from "lossless-json";
import { z } from "zod";

/** Integers that a number cannot hold become bigints. Declare them with `z.coerce.bigint()`. */
export function parseJson(json: string): unknown {
  const number = (text: string) =>
    isInteger(text) && !Number.isSafeInteger(Number(text)) ? BigInt(text) : Number(text);
  return parse(json, null, number);
}

export function schemaJson(schema: z.ZodType): string {
  const json = z.toJSONSchema(schema, {
    io: "input",
    unrepresentable: "any",
    override: ({ zodSchema, jsonSchema }) => {
      if (zodSchema._zod.def.type === "bigint") jsonSchema.type = "integer";
    },
  });
  return JSON.stringify(json);
}
