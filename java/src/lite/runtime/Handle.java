package lite.runtime;

/**
 * An object of C's. It is freed once it is closed and its last user has left, so that no order of
 * closing, from any thread, takes memory from under a call.
 */
final class Handle {
    interface Destructor {
        void free(long address);
    }

    private final String name;
    final long address;
    private final Destructor destructor;
    private final Handle parent;
    private int users = 1; // the owner is one, until it closes
    private boolean isClosed;

    /** Keeps {@code parent} alive, which is null or in use by the caller. */
    Handle(String name, long address, Destructor destructor, Handle parent) {
        this.name = name;
        this.address = address;
        this.destructor = destructor;
        this.parent = parent;
        if (parent != null) parent.retain();
    }

    /** The address, which is good until {@link #release}. */
    synchronized long acquire() {
        if (isClosed) throw new IllegalStateException("the " + name + " is closed");
        return retain();
    }

    /** The same for a caller who knows of another user, even after the owner has closed it. */
    synchronized long retain() {
        users++;
        return address;
    }

    void release() {
        synchronized (this) {
            if (--users > 0) return;
        }
        destructor.free(address);
        if (parent != null) parent.release();
    }

    /** Refuses new users. If it returns true, the caller must release the owner's share. */
    synchronized boolean shut() {
        boolean wasOpen = !isClosed;
        isClosed = true;
        return wasOpen;
    }

    synchronized boolean isClosed() {
        return isClosed;
    }

    void close() {
        if (shut()) release();
    }
}
