// Approvals that must not be skipped, and exceptions that must not be sent.
import assert from "node:assert/strict";
import { test } from "node:test";
import { format } from "node:util";
import { Client, Conversation, ToolError, tool } from "turnpike-client";
import { Hook } from "turnpike-client/v1/host_pb";
import { z } from "zod";

const SECRET = "open sesame";
const client = new Client(process.env.TURNPIKE_ADDRESS);
const Terms = z.object({ a: z.number(), b: z.number() });
const add = tool("add", "", Terms, ({ a, b }) => a + b);
const confirmedAdd = { ...add, confirm: true };

function ask(options) {
  return client.run(new Conversation("default").say("17 plus 25"), options);
}

/** Takes over the console for one test. The array fills with what is logged. */
function captureLog(context) {
  const lines = [];
  context.mock.method(console, "error", (...values) => lines.push(format(...values)));
  return lines;
}

function throwing(error) {
  return async () => {
    throw error;
  };
}

const UNCLEAR_OPTIONS = [
  ["an unknown option", { tools: [add], confirm: ["add"] }, /no option "confirm"/],
  ["a misspelt key of a tool", { tools: [{ ...add, confirms: true }] }, /no option "confirms"/],
  ["a confirm that is no boolean", { tools: [{ ...add, confirm: null }] }, /must be true or false/],
  ["two tools of one name", { tools: [add, confirmedAdd] }, /two tools are named "add"/],
  ["a bare function as a tool", { tools: [() => 42] }, /must be a Tool/],
  ["an approve that is no function", { tools: [add], approve: ["add"] }, /approve must be a function/],
  ["two approvers", { approve: () => true, hooks: { [Hook.APPROVE]: () => undefined } }, /not both/],
  ["a hook by name", { hooks: { approve: () => undefined } }, /not a Hook/],
  ["a hook that is no function", { hooks: { [Hook.APPROVE]: true } }, /must be a function/],
];
for (const [name, options, message] of UNCLEAR_OPTIONS) {
  test(`${name}: throws before the turn starts`, async () => {
    const conversation = new Conversation("default");
    await assert.rejects(ask({ ...options, conversation }), { name: "TypeError", message });
    assert.deepEqual(conversation.history, []);
  });
}

test("nothing else ignores an option", () => {
  assert.throws(() => tool("add", "", Terms, () => 42, { confirm: true }), /four arguments/);
  assert.throws(() => new Client(process.env.TURNPIKE_ADDRESS, { ssl: {} }), /no option "ssl"/);
  assert.throws(() => new Conversation("default", { user: "ann" }), /no option "user"/);
  assert.throws(() => client.attach("turn", 0, { user: "ann" }), /no option "user"/);
});

test("an instance of a class can be a tool", async () => {
  class Constant {
    name = "add";
    description = "";
    parametersJson = "";
    value = 42;

    run() {
      return this.value;
    }
  }
  assert.equal((await ask({ tools: [new Constant()] })).text, "42");
});

test("an approval is awaited, and undefined pauses", async () => {
  const tools = [confirmedAdd];
  assert.equal((await ask({ tools, approve: async () => true })).text, "42");
  assert.match((await ask({ tools, approve: async () => false })).text, /did not allow/);
  assert.equal((await ask({ tools, approve: async () => undefined })).stop, "TOOL");
});

test("only true approves", async (context) => {
  const log = captureLog(context);
  for (const answer of ["no", 1, { approved: false }]) {
    assert.match((await ask({ tools: [confirmedAdd], approve: () => answer })).text, /the call was not run/);
    assert.match(log.pop(), /must return true, false or undefined/);
  }
});

test("a saved approval must be a boolean", () => {
  for (const approved of ["false", Promise.resolve(false)]) {
    assert.throws(() => new Conversation("default").resume({ call_1: approved }), /must be true or false/);
  }
});

test("what a tool throws is logged and not sent", async (context) => {
  const log = captureLog(context);
  const ownZodError = z.string({ error: SECRET }).safeParse(1).error;
  for (const error of [new Error(SECRET), SECRET, ownZodError]) {
    const result = await ask({ tools: [tool("add", "", Terms, throwing(error))] });
    assert.equal(result.text, "Error: The tool failed.");
    assert.match(log.pop(), /the tool add failed.*open sesame/s);
  }
});

test("a ToolError is sent, and its cause is logged", async (context) => {
  const log = captureLog(context);
  const error = new ToolError("Try smaller numbers.", { cause: new Error(SECRET) });
  const result = await ask({ tools: [tool("add", "", Terms, throwing(error))] });
  assert.equal(result.text, "Error: Try smaller numbers.");
  assert.match(log.pop(), /open sesame/);
});

test("the model learns what is wrong with its arguments", async () => {
  const EvenTerms = Terms.refine(({ a }) => a % 2 === 0, "a must be even");
  const result = await ask({ tools: [tool("add", "", EvenTerms, () => 42)] });
  assert.match(result.text, /The arguments are not valid.*a must be even/s);
});

test("what a hook throws is logged and not sent", async (context) => {
  const log = captureLog(context);
  const hooks = { [Hook.JUDGE_EGRESS]: throwing(new Error(SECRET)) };
  const result = await client.run(new Conversation("judged").say("Hi"), { hooks });
  assert.equal(result.done.error.detail, "HOOK_JUDGE_EGRESS: The hook failed.");
  assert.match(log.pop(), /open sesame/);
});
