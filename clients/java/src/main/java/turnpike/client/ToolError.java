package turnpike.client;

/** Throw it in a tool to tell the model what went wrong. Any other exception is logged, and its text is not sent. */
public class ToolError extends RuntimeException {
    public ToolError(String message) {
        super(message);
    }

    /** The cause is logged, and the model reads only the message. */
    public ToolError(String message, Throwable cause) {
        super(message, cause);
    }
}
