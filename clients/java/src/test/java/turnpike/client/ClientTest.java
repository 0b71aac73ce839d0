package turnpike.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.ByteString;
import com.google.protobuf.util.JsonFormat;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import turnpike.v1.AttachTurnRequest;
import turnpike.v1.ListModelsRequest;
import turnpike.v1.Media;
import turnpike.v1.Origin;
import turnpike.v1.RunTurnRequest;
import turnpike.v1.StopKind;
import turnpike.v1.TurnEvent;

@Timeout(60)
class ClientTest {
    static final String ADDRESS = System.getenv("TURNPIKE_ADDRESS");
    static final Client CLIENT = new Client(ADDRESS);
    static final Media PICTURE = Media.newBuilder()
            .setMimeType("image/png")
            .setData(ByteString.fromHex("89504e470d0a1a0a"))
            .build();

    record Sum(long total) {}

    record Terms(long a, long b) {}

    Conversation chat = new Conversation("default", "");

    Result say(String text, Options options, Media... files) {
        return CLIENT.run(chat.say(text, files), options.conversation(chat));
    }

    @Test
    void historyRules() throws Exception {
        for (JsonNode rule : JsonMapper.shared().readTree(Path.of("../fixtures/history.json"))) {
            chat = new Conversation("default", "");
            ByteString bytes = ByteString.copyFrom(new byte[] {1, 2, 3});
            chat.say("", PICTURE.toBuilder().setData(bytes).build());
            for (JsonNode json : rule.get("events")) {
                TurnEvent.Builder event = TurnEvent.newBuilder();
                JsonFormat.parser().merge(json.toString(), event);
                chat.apply(event.build());
            }
            RunTurnRequest request = Conversation.fromJson(chat.toJson()).say("Hi");
            JsonNode sent = JsonMapper.shared().readTree(JsonFormat.printer().print(request));
            assertEquals(rule.get("history"), sent.at("/input/history"));
        }
    }

    @Test
    void aHostToolKeepsABigInteger() {
        Options options = new Options()
                .tool("add", "", Terms.class, it -> it.a() + it.b())
                .output(Sum.class);
        assertEquals(new Sum((1L << 53) + 3), say("big sum", options).parse(Sum.class));
        assertEquals(1, say("big sum", options.confirm("add")).done().getPendingCount());
    }

    @Test
    void approvalNowOrAfterSaving() throws Exception {
        assertTrue(say("refund", new Options().approve(call -> false)).text().contains("did not allow"));
        Result pause = say("refund", new Options());
        assertEquals(
                "TOOL", assertThrows(TurnpikeException.class, pause::orThrow).reason());
        RunTurnRequest request = Conversation.fromJson(chat.toJson())
                .resume(Map.of(pause.done().getPending(0).getCall().getId(), true));
        assertEquals("Refunded.", CLIENT.run(request, new Options()).text());
    }

    @Test
    void repair() {
        assertEquals(new Sum(7), say("sloppy", new Options().output(Sum.class)).parse(Sum.class));
    }

    @Test
    void textAndCompaction() {
        chat = new Conversation("compacting", "");
        say("Hi", new Options());
        assertEquals("Hello. ", say("Hi", new Options()).text());
        assertEquals(
                List.of(Origin.ORIGIN_SUMMARY, 3),
                List.of(chat.history().get(0).getOrigin(), chat.history().size()));
    }

    @Test
    void anAttachmentGoesBackWithHistory() {
        say("Look", new Options(), PICTURE);
        assertEquals("1", say("How many files?", new Options()).text());
    }

    @Test
    void aTypedErrorLastsUntilTheTurnIsClosed() throws Exception {
        chat = new Conversation("single", "");
        try (Turn turn = CLIENT.stream(chat.say("hang"), new Options())) {
            turn.iterator().next();
            TurnpikeException refusal = assertThrows(TurnpikeException.class, () -> say("Hi", new Options()));
            assertEquals(
                    List.of("QUOTA", Duration.ofSeconds(1)),
                    List.of(refusal.reason(), refusal.retryAfter().get()));
        }
        while (chat.history().isEmpty()) {
            try {
                say("Hi", new Options());
            } catch (TurnpikeException stillRunning) {
                Thread.sleep(20);
            }
        }
    }

    @Test
    void aBrokenStreamIsIncompleteAndCanBeAttachedToAndCancelled() {
        Client other = new Client(ADDRESS);
        Turn turn =
                other.stream(chat.say("hang").toBuilder().setDetachable(true).build(), new Options());
        String id = turn.iterator().next().getStarted().getTurnId();
        other.close();
        Result broken = turn.result();
        assertEquals(
                StopKind.STOP_KIND_STREAM_INCOMPLETE, broken.done().getStop().getKind());
        assertEquals(id, broken.turnId());
        CLIENT.cancel(id, "");
        Turn rest = CLIENT.attach(
                AttachTurnRequest.newBuilder().setTurnId(id).setAfterSeq(1).build(), new Options());
        assertEquals(2, rest.iterator().next().getSeq());
        assertEquals(
                StopKind.STOP_KIND_CANCELLED, rest.result().done().getStop().getKind());
    }

    @Test
    void aCatalogQueryReadsEveryPage() {
        assertTrue(CLIENT.models(ListModelsRequest.newBuilder()
                                .setProvider("openrouter")
                                .setFilter("tool_calling")
                                .build())
                        .count()
                > 100);
    }
}
