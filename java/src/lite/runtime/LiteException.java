package lite.runtime;

/** A failure that is not the caller's fault, such as a lack of memory or threads. */
public final class LiteException extends RuntimeException {
    private static final long serialVersionUID = 1;

    LiteException(String message) {
        super(message);
    }
}
