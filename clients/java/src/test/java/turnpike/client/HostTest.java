package turnpike.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import turnpike.v1.Hook;
import turnpike.v1.HostReply;

/** Approvals that must not be skipped, and exceptions that must not be sent. */
@Timeout(60)
class HostTest {
    static final String SECRET = "open sesame";
    static final Client CLIENT = new Client(System.getenv("TURNPIKE_ADDRESS"));
    static final Logger LOGGER = Logger.getLogger("turnpike");

    record Terms(int a, int b) {}

    record RefusedTerms(int a, int b) {
        RefusedTerms {
            throw new IllegalArgumentException(SECRET);
        }
    }

    record EvenTerms(int a, int b) {
        EvenTerms {
            if (a % 2 != 0) {
                throw new ToolError("a must be even.");
            }
        }
    }

    final List<LogRecord> logged = new ArrayList<>();

    @BeforeEach
    void captureLog() {
        LOGGER.setFilter(entry -> {
            logged.add(entry);
            return false;
        });
    }

    @AfterEach
    void releaseLog() {
        LOGGER.setFilter(null);
    }

    static Options withAdd() {
        return new Options().tool("add", "", Terms.class, terms -> terms.a() + terms.b());
    }

    static Options withAddThatThrows(RuntimeException failure) {
        return new Options().tool("add", "", Terms.class, terms -> {
            throw failure;
        });
    }

    static String askForSum(Options options) {
        return CLIENT.run(new Conversation("default", "").say("17 plus 25"), options)
                .text();
    }

    void assertTheSecretWasLogged() {
        assertEquals(1, logged.size());
        assertTrue(new SimpleFormatter().format(logged.get(0)).contains(SECRET));
    }

    @Test
    void confirmNeedsTheNameOfATool() {
        assertThrows(IllegalArgumentException.class, () -> withAdd().confirm("ad"));
    }

    @Test
    void twoToolsCannotShareAName() {
        Options options = withAdd().confirm("add");
        assertThrows(IllegalArgumentException.class, () -> options.tool("add", "", Terms.class, terms -> 42));
    }

    @Test
    void approveAndAnApprovalHookCannotReplaceEachOther() {
        HostReply reply = HostReply.getDefaultInstance();
        Options withApprove = new Options().approve(call -> false);
        assertThrows(IllegalArgumentException.class, () -> withApprove.hook(Hook.HOOK_APPROVE, question -> reply));
        Options withHook = new Options().hook(Hook.HOOK_APPROVE, question -> reply);
        assertThrows(IllegalArgumentException.class, () -> withHook.approve(call -> true));
    }

    @Test
    void anApprovalThatThrowsDoesNotRunTheCall() {
        Options options = withAdd().confirm("add").approve(call -> true);
        assertEquals("42", askForSum(options));
        options.approve(call -> {
            throw new IllegalStateException(SECRET);
        });
        assertTrue(askForSum(options).contains("the call was not run"));
        assertTheSecretWasLogged();
    }

    @Test
    void aToolsExceptionIsLoggedAndNotSent() {
        assertEquals("Error: The tool failed.", askForSum(withAddThatThrows(new IllegalStateException(SECRET))));
        assertTheSecretWasLogged();
    }

    @Test
    void aToolErrorIsSentAndItsCauseIsLogged() {
        ToolError failure = new ToolError("Try smaller numbers.", new ArithmeticException(SECRET));
        assertEquals("Error: Try smaller numbers.", askForSum(withAddThatThrows(failure)));
        assertTheSecretWasLogged();
    }

    @Test
    void anExceptionInReadingArgumentsIsLoggedAndNotSent() {
        Options options = new Options().tool("add", "", RefusedTerms.class, terms -> 42);
        assertEquals("Error: The arguments are not valid.", askForSum(options));
        assertTheSecretWasLogged();
    }

    @Test
    void aToolErrorInReadingArgumentsIsSent() {
        Options options = new Options().tool("add", "", EvenTerms.class, terms -> 42);
        assertEquals("Error: a must be even.", askForSum(options));
    }

    @Test
    void aHooksExceptionIsLoggedAndNotSent() {
        Options options = new Options().hook(Hook.HOOK_JUDGE_EGRESS, question -> {
            throw new IllegalStateException(SECRET);
        });
        Result result = CLIENT.run(new Conversation("judged", "").say("Hi"), options);
        assertEquals(
                "HOOK_JUDGE_EGRESS: The hook failed.", result.done().getError().getDetail());
        assertTheSecretWasLogged();
    }
}
