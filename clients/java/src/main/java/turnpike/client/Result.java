package turnpike.client;

import java.util.List;
import tools.jackson.databind.json.JsonMapper;
import turnpike.v1.Done;
import turnpike.v1.Notice;
import turnpike.v1.StopKind;

/** The end of a turn, and its validated JSON, which is empty if it has none. */
public record Result(Done done, String json) {
    public String text() {
        return done.getText();
    }

    /** Names the turn in the server's logs and traces. */
    public String turnId() {
        return done.getTurnId();
    }

    /** What the server did on the host's behalf, in order. */
    public List<Notice> notices() {
        return done.getNoticesList();
    }

    /** Throws unless the turn completed. */
    public Result orThrow() {
        if (done.getStop().getKind() != StopKind.STOP_KIND_COMPLETED) {
            String stop = done.getStop().getKind().name().replace("STOP_KIND_", "");
            throw new TurnpikeException(done.getError(), stop, done);
        }
        return this;
    }

    /** The structured answer. Throws unless the turn completed. */
    public <T> T parse(Class<T> type) {
        return JsonMapper.shared().readValue(orThrow().json.isEmpty() ? text() : json, type);
    }
}
