package turnpike.client;

import com.github.victools.jsonschema.generator.Option;
import com.github.victools.jsonschema.generator.OptionPreset;
import com.github.victools.jsonschema.generator.SchemaGenerator;
import com.github.victools.jsonschema.generator.SchemaGeneratorConfigBuilder;
import com.github.victools.jsonschema.generator.SchemaVersion;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import tools.jackson.databind.json.JsonMapper;
import turnpike.v1.CallDecision;
import turnpike.v1.Decision;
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

/** What a turn may be given. What a function throws goes to the server as its failure. */
public final class Options {
    private final RunTurnRequest.Builder additions = RunTurnRequest.newBuilder();
    private final Map<String, Function<String, Object>> tools = new HashMap<>();
    private final Map<Hook, Function<HostRequest, HostReply>> hooks = new EnumMap<>(Hook.class);
    Consumer<TurnEvent> observer = event -> {};

    public Options conversation(Conversation conversation) {
        observer = conversation::apply;
        return this;
    }

    /** A function as a tool, declared by its input record. */
    public <T> Options tool(String name, String description, Class<T> input, Function<T, ?> run) {
        additions
                .addDynamicToolsBuilder()
                .setName(name)
                .setDescription(description)
                .setParametersJson(schema(input));
        tools.put(name, json -> run.apply(JsonMapper.shared().readValue(json, input)));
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

    /** Says whether a call may run. Without it the turn pauses. */
    public Options approve(Predicate<ToolCall> approves) {
        return hook(
                Hook.HOOK_APPROVE,
                question -> HostReply.newBuilder()
                        .setApprove(decision(approves.test(question.getApprove())))
                        .build());
    }

    /** Answers any other question. */
    public Options hook(Hook hook, Function<HostRequest, HostReply> answer) {
        hooks.put(hook, answer);
        return this;
    }

    Start start(RunTurnRequest request) {
        return Start.newBuilder()
                .setRequest(request.toBuilder().mergeFrom(additions.build()))
                .addAllHooks(hooks.keySet())
                .build();
    }

    HostMessage answer(HostRequest question) {
        HostReply.Builder reply;
        try {
            reply = hooks.get(Hook.valueOf("HOOK_" + question.getQuestionCase())).apply(question).toBuilder();
        } catch (RuntimeException failure) {
            reply = HostReply.newBuilder().setFailed(failure.toString());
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

    private static String schema(Class<?> type) {
        var config = new SchemaGeneratorConfigBuilder(SchemaVersion.DRAFT_2020_12, OptionPreset.PLAIN_JSON)
                .with(Option.FORBIDDEN_ADDITIONAL_PROPERTIES_BY_DEFAULT);
        config.forFields().withRequiredCheck(field -> true);
        // Models write fields in the order in which they are declared.
        config.forTypesInGeneral().withPropertySorter((first, second) -> 0);
        return new SchemaGenerator(config.build()).generateSchema(type).toString();
    }
}
