package turnpike.client;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.util.JsonFormat;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import turnpike.v1.ElicitationAnswer;
import turnpike.v1.Media;
import turnpike.v1.MediaPiece;
import turnpike.v1.Message;
import turnpike.v1.Role;
import turnpike.v1.RunTurnRequest;
import turnpike.v1.ToolResult;
import turnpike.v1.TurnEvent;

/** Builds each request, and takes in the events of the turn that it is passed to. One turn at a time. */
public final class Conversation {
    private final RunTurnRequest.Builder state = RunTurnRequest.newBuilder();
    private final Map<String, ByteString> files = new HashMap<>();
    private final Map<String, ByteString> arriving = new HashMap<>();
    // The results in the latest request. They join history with its first event, so a refusal changes nothing.
    private final List<Message> unsentResults = new ArrayList<>();

    /** The subject names the end user, and may be empty. */
    public Conversation(String profile, String subject) {
        state.setProfile(profile)
                .setSubject(subject)
                .setConversationId(UUID.randomUUID().toString());
    }

    public static Conversation fromJson(String saved) throws InvalidProtocolBufferException {
        Conversation conversation = new Conversation("", "");
        JsonFormat.parser().ignoringUnknownFields().merge(saved, conversation.state.clear());
        return conversation;
    }

    /** Its history and any pause, in a form that every Turnpike client loads. */
    public String toJson() throws InvalidProtocolBufferException {
        return JsonFormat.printer().omittingInsignificantWhitespace().print(state);
    }

    public List<Message> history() {
        return state.getInput().getHistoryList();
    }

    /** Empty unless the conversation is paused. */
    public String resumeToken() {
        return state.getResume().getToken();
    }

    /**
     * The request for a new turn. Set any other field through its toBuilder. During a pause, it closes the calls that
     * wait.
     */
    public RunTurnRequest say(String text, Media... attachments) {
        unsentResults.clear();
        RunTurnRequest.Builder request = state.clone();
        boolean hasInput = !text.isEmpty() || attachments.length > 0;
        if (!hasInput || resumeToken().isEmpty()) {
            request.clearResume();
        }
        request.getInputBuilder().setText(text).addAllAttachments(List.of(attachments));
        for (Media file : attachments) {
            files.put(file.getId().isEmpty() ? sha256(file.getData()) : file.getId(), file.getData());
        }
        return request.build();
    }

    /** The request that goes on from a pause. Approvals are by call id. */
    public RunTurnRequest resume(Map<String, Boolean> approvals, ToolResult... results) {
        unsentResults.clear();
        for (ToolResult result : results) {
            Message.Builder message = Message.newBuilder().setRole(Role.ROLE_TOOL);
            message.addPartsBuilder().setToolResult(result);
            unsentResults.add(message.build());
        }
        RunTurnRequest.Builder request = state.clone();
        request.getInputBuilder().addAllHistory(unsentResults);
        approvals.forEach((id, approved) -> request.getResumeBuilder()
                .addDecisions(Options.decision(approved).setCallId(id)));
        return request.build();
    }

    /** As {@link #resume}, for a pause in which MCP servers ask questions. */
    public RunTurnRequest resumeWithAnswers(
            List<ElicitationAnswer> answers, Map<String, Boolean> approvals, ToolResult... results) {
        RunTurnRequest.Builder request = resume(approvals, results).toBuilder();
        request.getResumeBuilder().addAllAnswers(answers);
        return request.build();
    }

    public void apply(TurnEvent event) {
        state.getInputBuilder().addAllHistory(unsentResults);
        unsentResults.clear();
        switch (event.getEventCase()) {
            case MESSAGE -> state.getInputBuilder().addHistory(withBytes(event.getMessage()));
            case COMPACTED -> {
                List<Message> before = history();
                before.forEach(
                        message -> media(message.toBuilder()).forEach(file -> files.put(file.getId(), file.getData())));
                Stream<Message> replacement =
                        event.getCompacted().getReplacementList().stream().map(this::withBytes);
                Stream<Message> kept = before.stream().skip(event.getCompacted().getDropCount());
                state.getInputBuilder()
                        .clearHistory()
                        .addAllHistory(Stream.concat(replacement, kept).toList());
            }
            case MEDIA -> {
                MediaPiece piece = event.getMedia();
                arriving.merge(piece.getId(), piece.getData(), ByteString::concat);
                if (piece.getLast()) {
                    files.put(piece.getId(), arriving.remove(piece.getId()));
                }
            }
            case RESET -> arriving.clear();
            case DONE -> {
                // One that was made up for a lost stream knows nothing of these.
                if (event.getDone().hasUsage()) {
                    state.clearSessionPermissions()
                            .addAllSessionPermissions(event.getDone().getSessionPermissionsList());
                    state.getResumeBuilder().setToken(event.getDone().getResumeToken());
                    files.clear();
                }
            }
            default -> {}
        }
    }

    private Message withBytes(Message message) {
        Message.Builder whole = message.toBuilder();
        media(whole).forEach(file -> file.setData(files.getOrDefault(file.getId(), ByteString.EMPTY)));
        return whole.build();
    }

    private static Stream<Media.Builder> media(Message.Builder message) {
        return message.getPartsBuilderList().stream().flatMap(part -> switch (part.getKindCase()) {
            case MEDIA -> Stream.of(part.getMediaBuilder());
            case TOOL_RESULT -> part.getToolResultBuilder().getMediaBuilderList().stream();
            default -> Stream.empty();
        });
    }

    private static String sha256(ByteString data) {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(data.toByteArray()));
        } catch (NoSuchAlgorithmException impossible) {
            throw new IllegalStateException(impossible);
        }
    }
}
