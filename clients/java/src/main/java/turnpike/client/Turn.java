package turnpike.client;

import io.grpc.StatusException;
import io.grpc.stub.BlockingClientCall;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.Objects;
import turnpike.v1.Done;
import turnpike.v1.HostMessage;
import turnpike.v1.Stop;
import turnpike.v1.StopKind;
import turnpike.v1.TurnEvent;

/** A turn's events, the last of which is done. Closing it cancels the turn. */
public final class Turn implements Iterable<TurnEvent>, AutoCloseable {
    private static final TurnEvent INCOMPLETE = TurnEvent.newBuilder()
            .setDone(Done.newBuilder().setStop(Stop.newBuilder().setKind(StopKind.STOP_KIND_STREAM_INCOMPLETE)))
            .build();
    private final BlockingClientCall<HostMessage, TurnEvent> hosted;
    private final BlockingClientCall<?, TurnEvent> call;
    private final Options options;
    private TurnEvent last;

    Turn(BlockingClientCall<?, TurnEvent> call, BlockingClientCall<HostMessage, TurnEvent> hosted, Options options) {
        this.call = call;
        this.hosted = hosted;
        this.options = options;
    }

    @Override
    public Iterator<TurnEvent> iterator() {
        return new Iterator<>() {
            @Override
            public boolean hasNext() {
                return last == null || !last.hasDone();
            }

            @Override
            public TurnEvent next() {
                if (!hasNext()) {
                    throw new NoSuchElementException();
                }
                last = read();
                options.observer.accept(last);
                return last;
            }
        };
    }

    /** Reads the rest, and closes the turn. */
    public Result result() {
        String json = "";
        try (this) {
            for (TurnEvent event : this) {
                json = event.hasStructured() && !event.getStructured().getPartial()
                        ? event.getStructured().getJson()
                        : json;
            }
        }
        return new Result(last.getDone(), json);
    }

    @Override
    public void close() {
        call.cancel("The turn was closed.", null);
    }

    private TurnEvent read() {
        try {
            if (last != null && last.hasHostRequest()) {
                hosted.write(options.answer(last.getHostRequest()));
            }
            return Objects.requireNonNullElse(call.read(), INCOMPLETE);
        } catch (StatusException | InterruptedException failure) {
            close();
            if (failure instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            } else if (last == null) {
                throw TurnpikeException.of(failure);
            }
            return INCOMPLETE;
        }
    }
}
