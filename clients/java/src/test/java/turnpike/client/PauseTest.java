package turnpike.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import turnpike.v1.AttachTurnRequest;
import turnpike.v1.Elicitation;
import turnpike.v1.ElicitationAction;
import turnpike.v1.ElicitationAnswer;
import turnpike.v1.Notice;
import turnpike.v1.NoticeKind;
import turnpike.v1.Role;
import turnpike.v1.RunTurnRequest;
import turnpike.v1.ToolResult;
import turnpike.v1.TurnEvent;

/** New input during a pause, refused approvals, and what a result tells of its turn. */
@Timeout(60)
class PauseTest {
    static final Client CLIENT = new Client(System.getenv("TURNPIKE_ADDRESS"));
    static final Map<String, Boolean> APPROVAL = Map.of("call_1", true);

    Conversation chat = new Conversation("default", "");

    /** It is paused on a refund, with a token that was sealed under another server's secret. */
    static Conversation loadSample() throws IOException {
        return Conversation.fromJson(Files.readString(Path.of("../fixtures/saved-v1.json")));
    }

    static List<NoticeKind> kinds(List<Notice> notices) {
        return notices.stream().map(Notice::getKind).toList();
    }

    static ElicitationAnswer answerOslo(Elicitation question) {
        return ElicitationAnswer.newBuilder()
                .setQuestionId(question.getId())
                .setAction(ElicitationAction.ELICITATION_ACTION_ACCEPT)
                .setContentJson("{\"city\": \"Oslo\"}")
                .build();
    }

    Result run(RunTurnRequest request) {
        return CLIENT.run(request, new Options().conversation(chat));
    }

    String refusalOf(RunTurnRequest request) {
        return assertThrows(TurnpikeException.class, () -> run(request)).reason();
    }

    List<ToolResult> toolResults() {
        return chat.history().stream()
                .filter(message -> message.getRole() == Role.ROLE_TOOL)
                .map(message -> message.getParts(0).getToolResult())
                .toList();
    }

    @Test
    void aResultHasTheIdOfItsTurn() {
        Result result = run(chat.say("Hi").toBuilder().setDetachable(true).build());
        AttachTurnRequest request =
                AttachTurnRequest.newBuilder().setTurnId(result.turnId()).build();
        try (Turn turn = CLIENT.attach(request, new Options())) {
            assertEquals(result.turnId(), turn.iterator().next().getStarted().getTurnId());
        }
    }

    @Test
    void theExceptionForAStopHasTheTurnsIdAndNotices() {
        run(chat.say("refund"));
        Result result = run(chat.say("Another refund"));
        TurnpikeException stopped = assertThrows(TurnpikeException.class, result::orThrow);
        assertEquals(result.done().getTurnId(), stopped.turnId());
        assertEquals(List.of(NoticeKind.NOTICE_KIND_CALL_CLOSED), kinds(stopped.notices()));
    }

    @Test
    void aBrokenStreamKeepsItsNotices() {
        run(chat.say("refund"));
        Client other = new Client(System.getenv("TURNPIKE_ADDRESS"));
        Turn turn = other.stream(chat.say("hang"), new Options());
        for (TurnEvent event : turn) {
            if (event.hasNotice()) {
                other.close();
            }
        }
        assertEquals(
                List.of(NoticeKind.NOTICE_KIND_CALL_CLOSED), kinds(turn.result().notices()));
    }

    @Test
    void newInputClosesTheWaitingCallAndSpendsTheToken() throws IOException {
        run(chat.say("refund"));
        chat = Conversation.fromJson(chat.toJson());
        RunTurnRequest lateApproval = chat.resume(APPROVAL);
        Result result = run(chat.say("Any news?"));
        assertEquals(List.of(NoticeKind.NOTICE_KIND_CALL_CLOSED), kinds(result.notices()));
        assertTrue(toolResults().get(0).getText().contains("was not run"));
        assertFalse(chat.say("Thanks").hasResume());
        assertEquals("EXPIRED_TOKEN", refusalOf(lateApproval));
    }

    @Test
    void speechIsNewInputToo() {
        run(chat.say("refund"));
        RunTurnRequest.Builder request = chat.say("").toBuilder();
        request.getInputBuilder()
                .addVoiceBuilder()
                .setMimeType("audio/wav")
                .setData(ByteString.copyFromUtf8("RIFF\0\0\0\0WAVE"));
        Result result = run(request.build());
        assertEquals(List.of(NoticeKind.NOTICE_KIND_CALL_CLOSED), kinds(result.notices()));
    }

    @Test
    void newInputGoesAgainWithoutABadToken() throws IOException {
        for (Options options : List.of(new Options(), HostTest.withAdd())) {
            chat = loadSample();
            assertEquals(4, chat.history().size());
            Result result = CLIENT.run(chat.say("Any news?"), options.conversation(chat));
            assertEquals("Hello. ", result.text());
            assertEquals(List.of(NoticeKind.NOTICE_KIND_CALL_INTERRUPTED), kinds(result.notices()));
            assertEquals("", chat.resumeToken());
        }
    }

    @Test
    void anApprovalNeverGoesWithoutItsToken() throws IOException {
        chat = loadSample();
        for (String text : List.of("", "Yes, please.")) {
            RunTurnRequest.Builder request = chat.resume(APPROVAL).toBuilder();
            request.getInputBuilder().setText(text);
            assertEquals("BAD_TOKEN", refusalOf(request.build()));
        }
    }

    @Test
    void aRefusedApprovalCanBeTriedAgain() throws IOException {
        Options options = HostTest.withAdd().confirm("add").conversation(chat);
        CLIENT.run(chat.say("The sum and the time"), options);
        String before = chat.toJson();
        ToolResult time =
                ToolResult.newBuilder().setCallId("call_2").setText("Noon.").build();

        assertEquals("INVALID_REQUEST", refusalOf(chat.resume(APPROVAL, time)));
        assertEquals(before, chat.toJson());

        CLIENT.run(chat.resume(APPROVAL, time), options).orThrow();
        ToolResult sum =
                ToolResult.newBuilder().setCallId("call_1").setResultJson("42").build();
        assertEquals(List.of(time, sum), toolResults());
    }

    @Test
    void aQuestionPausesTheTurnAndASavedConversationAnswersIt() throws IOException {
        Elicitation question = run(chat.say("Ship it")).done().getPending(0).getQuestions(0);
        chat = Conversation.fromJson(chat.toJson());

        Result result = run(chat.resumeWithAnswers(List.of(answerOslo(question)), Map.of()));

        assertEquals("accept Oslo", result.done().getText());
    }

    @Test
    void elicitAnswersAQuestionAtOnce() {
        Result result = CLIENT.run(chat.say("Ship it"), new Options().elicit(PauseTest::answerOslo));
        assertEquals("accept Oslo", result.done().getText());
    }
}
