package turnpike.client;

import com.github.victools.jsonschema.generator.Option;
import com.github.victools.jsonschema.generator.OptionPreset;
import com.github.victools.jsonschema.generator.SchemaGenerator;
import com.github.victools.jsonschema.generator.SchemaGeneratorConfigBuilder;
import com.github.victools.jsonschema.generator.SchemaVersion;
import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.json.JsonMapper;
import turnpike.v1.CallDecision;
import turnpike.v1.Decision;
import turnpike.v1.Elicitation;
import turnpike.v1.ElicitationAnswer;
import turnpike.v1.Hook;
import turnpike.v1.HostMessage;
import turnpike.v1.HostReply;
import turnpike.v1.HostRequest;
import turnpike.v1.Later;
import turnpike.v1.PermissionTier;
import turnpike.v1.RunTurnRequest;
import turnpike.v1.Start;
import turnpike.v1.ToolCall;
import turnpike.v1.ToolResult;
import turnpike.v1.TurnEvent;

/**
 * What a turn may be given. What a function throws goes to the {@link System.Logger} named turnpike. Only the message
 * of a {@link ToolError} is sent on.
 */
public final class Options {
    private static final Logger LOGGER = System.getLogger("turnpike");
    private static final String TWO_APPROVERS = "give approve or a hook for HOOK_APPROVE, not both";
    private final RunTurnRequest.Builder additions = RunTurnRequest.newBuilder();
    private final Map<String, Function<String, Object>> tools = new HashMap<>();
    private final Map<Hook, Function<HostRequest, HostReply>> hooks = new EnumMap<>(Hook.class);
    private Conversation conversation;
    private boolean hasApprove;

    public Options conversation(Conversation conversation) {
        this.conversation = Objects.requireNonNull(conversation);
        return this;
    }

    /** A function as a tool, declared by its input record. */
    public <T> Options tool(String name, String description, Class<T> input, Function<T, ?> run) {
        if (tools.containsKey(name)) {
            throw new IllegalArgumentException("two tools are named " + name);
        }
        additions
                .addDynamicToolsBuilder()
                .setName(name)
                .setDescription(description)
                .setParametersJson(schema(input));
        tools.put(name, json -> run.apply(readArguments(json, input)));
        hooks.putIfAbsent(Hook.HOOK_RUN_TOOL, question -> runTool(question.getRunTool()));
        return this;
    }

    /** Makes every call of a tool that was added above wait for approval. */
    public Options confirm(String name) {
        additions.getDynamicToolsBuilderList().stream()
                .filter(tool -> tool.getName().equals(name))
                .findAny()
                .orElseThrow(() -> new IllegalArgumentException("no tool is named " + name))
                .setPermissionTier(PermissionTier.PERMISSION_TIER_ALWAYS_CONFIRM);
        return this;
    }

    /** The type of a structured answer. Every component is required. */
    public Options output(Class<?> type) {
        additions.setOutputSchemaJson(schema(type));
        return this;
    }

    /** Says whether a call that needs approval may run. Without it the turn pauses. */
    public Options approve(Predicate<ToolCall> approves) {
        Objects.requireNonNull(approves);
        if (!hasApprove && hooks.containsKey(Hook.HOOK_APPROVE)) {
            throw new IllegalArgumentException(TWO_APPROVERS);
        }
        hasApprove = true;
        hooks.put(Hook.HOOK_APPROVE, question -> {
            boolean approved = approves.test(question.getApprove());
            return HostReply.newBuilder().setApprove(decision(approved)).build();
        });
        return this;
    }

    /** Gives the user's answer to an MCP server's question. Without it, or if the answer is null, the turn pauses. */
    public Options elicit(Function<Elicitation, ElicitationAnswer> answers) {
        Objects.requireNonNull(answers);
        return hook(Hook.HOOK_ELICIT, question -> {
            ElicitationAnswer answer = answers.apply(question.getElicit());
            if (answer == null) {
                return HostReply.newBuilder()
                        .setLater(Later.getDefaultInstance())
                        .build();
            }
            return HostReply.newBuilder().setElicit(answer).build();
        });
    }

    /** Answers any other question. */
    public Options hook(Hook hook, Function<HostRequest, HostReply> answer) {
        if (hasApprove && hook == Hook.HOOK_APPROVE) {
            throw new IllegalArgumentException(TWO_APPROVERS);
        }
        hooks.put(hook, Objects.requireNonNull(answer));
        return this;
    }

    Start start(RunTurnRequest given) {
        RunTurnRequest.Builder request = given.toBuilder().mergeFrom(additions.build());
        // Speech is set on a request after say has built it, so say could not know that there is new input.
        boolean isPaused = conversation != null && !conversation.resumeToken().isEmpty();
        if (isPaused && given.getInput().getVoiceCount() > 0 && !given.hasResume()) {
            request.getResumeBuilder().setToken(conversation.resumeToken());
        }
        return Start.newBuilder()
                .setRequest(request)
                .addAllHooks(hooks.keySet())
                .build();
    }

    void observe(TurnEvent event) {
        if (conversation != null) {
            conversation.apply(event);
        }
    }

    HostMessage answer(HostRequest question) {
        HostReply.Builder reply;
        try {
            Hook hook = Hook.valueOf("HOOK_" + question.getQuestionCase());
            reply = hooks.get(hook).apply(question).toBuilder();
        } catch (Exception failure) {
            reply = HostReply.newBuilder().setFailed(reportFailure(question, failure));
        }
        return HostMessage.newBuilder()
                .setReply(reply.setRequestId(question.getId()))
                .build();
    }

    static CallDecision.Builder decision(boolean approved) {
        return CallDecision.newBuilder().setDecision(approved ? Decision.DECISION_APPROVE : Decision.DECISION_DENY);
    }

    private HostReply runTool(ToolCall call) {
        if (!tools.containsKey(call.getName())) {
            return HostReply.newBuilder().setLater(Later.getDefaultInstance()).build();
        }
        String json =
                JsonMapper.shared().writeValueAsString(tools.get(call.getName()).apply(call.getArgumentsJson()));
        return HostReply.newBuilder()
                .setRunTool(ToolResult.newBuilder().setResultJson(json))
                .build();
    }

    private static <T> T readArguments(String json, Class<T> input) {
        try {
            return JsonMapper.shared().readValue(json, input);
        } catch (JacksonException failure) {
            if (failure.getCause() instanceof ToolError fromConstructor) {
                throw fromConstructor;
            }
            // Jackson's message quotes whatever the input's own constructor threw, so it is only for the log.
            throw new ToolError("The arguments are not valid.", failure);
        }
    }

    /** Logs an exception, whose text can hold secrets, and gives the words that may leave this process. */
    private static String reportFailure(HostRequest question, Exception failure) {
        boolean isToolError = failure instanceof ToolError;
        if (!isToolError || failure.getCause() != null) {
            String culprit = question.hasRunTool()
                    ? "The tool " + question.getRunTool().getName()
                    : "The hook " + question.getQuestionCase();
            LOGGER.log(Level.ERROR, culprit + " failed.", failure);
        }
        if (isToolError && failure.getMessage() != null) {
            return failure.getMessage();
        }
        return question.hasRunTool() ? "The tool failed." : "The hook failed.";
    }

    private static String schema(Class<?> type) {
        var config = new SchemaGeneratorConfigBuilder(SchemaVersion.DRAFT_2020_12, OptionPreset.PLAIN_JSON)
                .with(Option.FORBIDDEN_ADDITIONAL_PROPERTIES_BY_DEFAULT);
        config.forFields().withRequiredCheck(field -> true);
        // Models write fields in the order in which they are declared.
        config.forTypesInGeneral().withPropertySorter((first, second) -> 0);
        return new SchemaGenerator(config.build()).generateSchema(type).toString();
    }
}
