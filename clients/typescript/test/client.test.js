import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fromJson, toJson } from "@bufbuild/protobuf";
import { Client, Conversation, tool } from "turnpike-client";
import { TurnEventSchema } from "turnpike-client/v1/event_pb";
import { Origin } from "turnpike-client/v1/message_pb";
import { StopKind } from "turnpike-client/v1/stop_pb";
import { RunTurnRequestSchema } from "turnpike-client/v1/turn_request_pb";
import { z } from "zod";

const client = new Client(process.env.TURNPIKE_ADDRESS);
const picture = { mimeType: "image/png", data: Buffer.from("\x89PNG\r\n\x1a\n", "latin1") };
const Sum = z.object({ total: z.coerce.bigint() });

async function all(items) {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

for (const { name, events, history } of JSON.parse(readFileSync("../fixtures/history.json"))) {
  test(name, () => {
    const conversation = new Conversation("default");
    conversation.say("", [{ mimeType: "image/png", data: Uint8Array.of(1, 2, 3) }]);
    for (const event of events) conversation.apply(fromJson(TurnEventSchema, event));
    const request = Conversation.fromJson(conversation.toJson()).say("Hi");
    assert.deepEqual(toJson(RunTurnRequestSchema, request).input.history, history);
  });
}

test("a host tool keeps a big integer", async () => {
  const add = tool("add", "", z.object({ a: z.coerce.bigint(), b: z.coerce.bigint() }), async ({ a, b }) => a + b);
  const result = await client.run(new Conversation("default").say("big sum"), { tools: [add], output: Sum });
  assert.equal(result.parse(Sum).total, 2n ** 53n + 3n);
});

test("approval, now or after saving", async () => {
  const conversation = new Conversation("default");
  assert.match(
    (await client.run(conversation.say("refund"), { conversation, approve: () => false })).text,
    /did not allow/,
  );
  const pause = await client.run(conversation.say("refund"), { conversation });
  assert.throws(() => pause.orThrow(), { reason: "TOOL" });
  const request = Conversation.fromJson(conversation.toJson()).resume({ [pause.done.pending[0].call.id]: true });
  assert.equal((await client.run(request)).text, "Refunded.");
});

test("a tool that needs approval pauses", async () => {
  const add = { ...tool("add", "", z.object({}), () => 0), confirm: true };
  assert.equal((await client.run(new Conversation("default").say("big sum"), { tools: [add] })).stop, "TOOL");
});

test("repair", async () => {
  assert.equal((await client.run(new Conversation("default").say("sloppy"), { output: Sum })).parse(Sum).total, 7n);
});

test("text and compaction", async () => {
  const conversation = new Conversation("compacting");
  for (const text of ["Hi", "Hi again"])
    assert.equal((await client.run(conversation.say(text), { conversation })).text, "Hello. ");
  assert.deepEqual([conversation.history[0].origin, conversation.history.length], [Origin.SUMMARY, 3]);
});

test("an attachment goes back with history", async () => {
  const conversation = new Conversation("default");
  await client.run(conversation.say("Look", [picture]), { conversation });
  assert.equal((await client.run(conversation.say("How many files?"))).text, "1");
});

test("a typed error lasts until the turn is abandoned", { timeout: 30_000 }, async () => {
  const conversation = new Conversation("single");
  for await (const _ of client.stream(conversation.say("hang"))) {
    await assert.rejects(client.run(conversation.say("Hi")), { reason: "QUOTA", retryAfterMs: 1000 });
    break;
  }
  while (!(await client.run(conversation.say("Hi")).catch(() => false)));
});

test("a broken stream is incomplete, and can be attached to and cancelled", async () => {
  const other = new Client(process.env.TURNPIKE_ADDRESS);
  const events = other.stream({ ...new Conversation("default").say("hang"), detachable: true });
  const { turnId } = (await events.next()).value.event.value;
  other.close();
  const done = (await all(events)).at(-1).event.value;
  assert.deepEqual([done.stop.kind, done.turnId], [StopKind.STREAM_INCOMPLETE, turnId]);
  await client.cancel(turnId);
  const rest = await all(client.attach(turnId, 1));
  assert.deepEqual([rest[0].seq, rest.at(-1).event.value.stop.kind], [2, StopKind.CANCELLED]);
});

test("a catalog query reads every page", async () => {
  assert.ok((await all(client.models({ provider: "openrouter", filter: "tool_calling" }))).length > 100);
});
