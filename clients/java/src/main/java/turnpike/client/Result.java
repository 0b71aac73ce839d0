package turnpike.client;

import tools.jackson.databind.json.JsonMapper;
import turnpike.v1.Done;
import turnpike.v1.StopKind;

/** The end of a turn, and its validated JSON, which is empty if it has none. */
public record Result(Done done, String json) {
    public String text() {
        return done.getText();
    }

    /** Throws unless the turn completed. */
    public Result orThrow() {
        if (done.getStop().getKind() != StopKind.STOP_KIND_COMPLETED) {
            throw new TurnpikeException(
                    done.getError(), done.getStop().getKind().name().replace("STOP_KIND_", ""));
        }
        return this;
    }

    /** The structured answer. Throws unless the turn completed. */
    public <T> T parse(Class<T> type) {
        return JsonMapper.shared().readValue(orThrow().json.isEmpty() ? text() : json, type);
    }
}
