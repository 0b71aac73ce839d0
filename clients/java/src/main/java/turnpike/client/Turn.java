package turnpike.client;

import io.grpc.StatusException;
import io.grpc.stub.BlockingClientCall;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import turnpike.v1.AttachTurnRequest;
import turnpike.v1.Done;
import turnpike.v1.HostMessage;
import turnpike.v1.Notice;
import turnpike.v1.RunTurnRequest;
import turnpike.v1.Start;
import turnpike.v1.Stop;
import turnpike.v1.StopKind;
import turnpike.v1.TurnEvent;
import turnpike.v1.TurnInput;
import turnpike.v1.TurnServiceGrpc.TurnServiceBlockingV2Stub;

/** A turn's events, the last of which is done. Closing it cancels the turn. */
public final class Turn implements Iterable<TurnEvent>, AutoCloseable {
    private static final TurnEvent INCOMPLETE = TurnEvent.newBuilder()
            .setDone(Done.newBuilder().setStop(Stop.newBuilder().setKind(StopKind.STOP_KIND_STREAM_INCOMPLETE)))
            .build();
    private final TurnServiceBlockingV2Stub stub;
    private final Options options;
    private final List<Notice> notices = new ArrayList<>();
    private Start start = Start.getDefaultInstance();
    // Another thread may close the turn while a refused call is being replaced.
    private volatile BlockingClientCall<?, TurnEvent> call;
    private volatile boolean isClosed;
    private BlockingClientCall<HostMessage, TurnEvent> hosted;
    private String turnId = "";
    private TurnEvent last;

    Turn(TurnServiceBlockingV2Stub stub, RunTurnRequest request, Options options) {
        this.stub = stub;
        this.options = options;
        start = options.start(request);
        open();
    }

    Turn(TurnServiceBlockingV2Stub stub, AttachTurnRequest request, Options options) {
        this.stub = stub;
        this.options = options;
        turnId = request.getTurnId();
        call = stub.attachTurn(request);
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
                TurnEvent event = read();
                last = take(event);
                // The stand-in for a lost stream is no sign that the server took the request.
                if (event != INCOMPLETE) {
                    options.observe(last);
                }
                return last;
            }
        };
    }

    /** Reads the rest, and closes the turn. */
    public Result result() {
        String json = "";
        try (this) {
            for (TurnEvent event : this) {
                if (event.hasStructured() && !event.getStructured().getPartial()) {
                    json = event.getStructured().getJson();
                }
            }
        }
        return new Result(last.getDone(), json);
    }

    @Override
    public void close() {
        isClosed = true;
        call.cancel("The turn was closed.", null);
    }

    private void open() {
        if (start.getHooksCount() == 0) {
            call = stub.runTurn(start.getRequest());
            return;
        }
        hosted = stub.runHostedTurn();
        call = hosted;
        try {
            hosted.write(HostMessage.newBuilder().setStart(start).build());
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        } catch (StatusException refusal) {
            throw TurnpikeException.of(refusal);
        }
    }

    private TurnEvent read() {
        try {
            if (last != null && last.hasHostRequest()) {
                hosted.write(options.answer(last.getHostRequest()));
            }
            return Objects.requireNonNullElse(call.read(), INCOMPLETE);
        } catch (InterruptedException interrupted) {
            close();
            Thread.currentThread().interrupt();
            return INCOMPLETE;
        } catch (StatusException failure) {
            if (last != null) {
                close();
                return INCOMPLETE;
            }
            TurnpikeException refusal = TurnpikeException.of(failure);
            if (!canGoWithoutToken(refusal)) {
                close();
                throw refusal;
            }
            reopenWithoutToken();
            return read();
        }
    }

    /** New input needs the token only to close the paused calls, so a bad one must not stop the user from talking. */
    private boolean canGoWithoutToken(TurnpikeException refusal) {
        if (isClosed || !List.of("BAD_TOKEN", "EXPIRED_TOKEN").contains(refusal.reason())) {
            return false;
        }
        RunTurnRequest request = start.getRequest();
        if (!request.hasResume() || request.getResume().getDecisionsCount() > 0) {
            return false;
        }
        if (request.getResume().getAnswersCount() > 0) {
            return false;
        }
        TurnInput input = request.getInput();
        return !input.getText().isEmpty() || input.getAttachmentsCount() > 0 || input.getVoiceCount() > 0;
    }

    private void reopenWithoutToken() {
        Start.Builder retry = start.toBuilder();
        retry.getRequestBuilder().clearResume();
        start = retry.build();
        open();
        if (isClosed) {
            close();
        }
    }

    /** Notes what an event tells. The done of a lost stream or a lost replica lacks that, and gets it here. */
    private TurnEvent take(TurnEvent event) {
        if (event.hasStarted()) {
            turnId = event.getStarted().getTurnId();
        } else if (event.hasNotice()) {
            notices.add(event.getNotice());
        }
        if (!event.hasDone()) {
            return event;
        }
        Done.Builder done = event.getDone().toBuilder();
        if (done.getTurnId().isEmpty()) {
            done.setTurnId(turnId);
        }
        if (done.getNoticesCount() == 0) {
            done.addAllNotices(notices);
        }
        return event.toBuilder().setDone(done).build();
    }
}
