package lite.runtime;

/** The threads that do lite's work, and the cores that they run on. Any thread may use it. */
public final class KernelContext implements AutoCloseable {
    final Handle handle;
    private final String bindWarning;

    /** Works on the calling thread alone, wherever the system puts it. */
    public KernelContext() {
        this(PowerMode.NO_BIND, 1);
    }

    /** The calling thread is one of the {@code threads}. 0 asks for all that the mode allows. */
    public KernelContext(PowerMode mode, int threads) {
        int modeNumber = mode.ordinal();
        long address = Native.createContext();
        handle = new Handle("context", address, Native::freeContext, null);
        try {
            bindWarning = Native.text(Native.setRunMode(address, modeNumber, threads));
        } catch (RuntimeException error) {
            handle.close();
            throw error;
        }
    }

    /** Why the threads could not be bound to their cores at first, or null. They work anyway. */
    public String getBindWarning() {
        return bindWarning;
    }

    /** Its threads end once its models are closed too. Closing twice does nothing. */
    @Override
    public void close() {
        handle.close();
    }
}
