// New input during a pause, refused approvals, and what a result tells of its turn.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { create } from "@bufbuild/protobuf";
import { Client, Conversation, tool } from "turnpike-client";
import { MediaSchema, Role } from "turnpike-client/v1/message_pb";
import { NoticeKind } from "turnpike-client/v1/notice_pb";
import { z } from "zod";

// It is paused on a refund, with a token that was sealed under another server's secret.
const SAVED = readFileSync("../fixtures/saved-v1.json", "utf8");
const client = new Client(process.env.TURNPIKE_ADDRESS);
const add = { ...tool("add", "", z.object({ a: z.number(), b: z.number() }), ({ a, b }) => a + b), confirm: true };

function kinds({ notices }) {
  return notices.map((notice) => notice.kind);
}

function toolResults({ history }) {
  const messages = history.filter((message) => message.role === Role.TOOL);
  return messages.map((message) => message.parts[0].kind.value.value.value);
}

async function pausedOnARefund() {
  const conversation = new Conversation("default");
  const result = await client.run(conversation.say("refund"), { conversation });
  assert.equal(result.stop, "TOOL");
  return conversation;
}

test("a result has the id of its turn", async () => {
  const result = await client.run({ ...new Conversation("default").say("Hi"), detachable: true });
  const events = client.attach(result.turnId);
  const first = await events.next();
  await events.return();
  assert.equal(first.value.event.value.turnId, result.turnId);
});

test("the error for a stop has the turn's id and notices", async () => {
  const conversation = await pausedOnARefund();
  const result = await client.run(conversation.say("Another refund"), { conversation });
  assert.deepEqual(kinds(result), [NoticeKind.CALL_CLOSED]);
  assert.throws(() => result.orThrow(), { reason: "TOOL", turnId: result.turnId, notices: result.notices });
});

test("a broken stream keeps its notices", async () => {
  const conversation = await pausedOnARefund();
  const other = new Client(process.env.TURNPIKE_ADDRESS);
  let last;
  for await (const { event } of other.stream(conversation.say("hang"))) {
    if (event.case === "notice") {
      other.close();
    }
    last = event.value;
  }
  assert.deepEqual(kinds(last), [NoticeKind.CALL_CLOSED]);
});

test("new input closes the waiting call and spends the token", async () => {
  const conversation = Conversation.fromJson((await pausedOnARefund()).toJson());
  const lateApproval = conversation.resume({ call_1: true });
  const result = await client.run(conversation.say("Any news?"), { conversation });
  assert.deepEqual(kinds(result), [NoticeKind.CALL_CLOSED]);
  assert.match(toolResults(conversation)[0], /was not run/);
  assert.equal(conversation.say("Thanks").resume, undefined);
  await assert.rejects(client.run(lateApproval), { reason: "EXPIRED_TOKEN" });
});

test("speech is new input too", async () => {
  const conversation = await pausedOnARefund();
  const request = conversation.say("");
  request.input.voice.push(create(MediaSchema, { mimeType: "audio/wav", data: Buffer.from("RIFF\0\0\0\0WAVE") }));
  assert.deepEqual(kinds(await client.run(request, { conversation })), [NoticeKind.CALL_CLOSED]);
});

test("new input goes again without a bad token", async () => {
  for (const tools of [[], [add]]) {
    const conversation = Conversation.fromJson(SAVED);
    assert.equal(conversation.history.length, 4);
    const result = await client.run(conversation.say("Any news?"), { conversation, tools });
    assert.equal(result.text, "Hello. ");
    assert.deepEqual(kinds(result), [NoticeKind.CALL_INTERRUPTED]);
    assert.equal(conversation.resumeToken, "");
  }
});

test("an approval never goes without its token", async () => {
  for (const text of ["", "Yes, please."]) {
    const request = Conversation.fromJson(SAVED).resume({ call_1: true });
    request.input.text = text;
    await assert.rejects(client.run(request), { reason: "BAD_TOKEN" });
  }
});

test("a refused approval can be tried again", async () => {
  const conversation = new Conversation("default");
  await client.run(conversation.say("The sum and the time"), { conversation, tools: [add] });
  const before = conversation.toJson();
  const time = { callId: "call_2", value: { case: "text", value: "Noon." } };

  const refused = client.run(conversation.resume({ call_1: true }, [time]), { conversation });
  await assert.rejects(refused, { reason: "INVALID_REQUEST" });
  assert.equal(conversation.toJson(), before);

  const request = conversation.resume({ call_1: true }, [time]);
  assert.equal(conversation.toJson(), before);
  assert.equal((await client.run(request, { conversation, tools: [add] })).stop, "COMPLETED");
  assert.deepEqual(toolResults(conversation), ["Noon.", "42"]);
});

test("a question pauses the turn, and a saved conversation answers it", async () => {
  const paused = new Conversation("default");
  const { done } = await client.run(paused.say("Ship it"), { conversation: paused, tools: [add] });
  const conversation = Conversation.fromJson(paused.toJson());
  const answers = { [done.pending[0].questions[0].id]: { city: "Oslo" } };

  const result = await client.run(conversation.resume({}, [], answers), { conversation });

  assert.equal(result.text, "accept Oslo");
});

test("elicit answers a question at once", async () => {
  const cases = [
    { answer: { city: "Oslo" }, text: "accept Oslo" },
    { answer: true, text: "accept Rome" },
    { answer: false, text: "decline" },
    { answer: "cancel", text: "cancel" },
  ];
  for (const { answer, text } of cases) {
    const result = await client.run(new Conversation("default").say("Ship it"), { elicit: () => answer });
    assert.equal(result.text, text);
  }
});
