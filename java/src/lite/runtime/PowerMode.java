package lite.runtime;

/** Which cores a context's threads are bound to. */
public enum PowerMode {
    // In the order of lite_power_mode.
    /** The fast cores. */
    HIGH,
    /** The slow cores, which use less power. */
    LOW,
    /** All cores, the fastest first. */
    FULL,
    /** The system places the threads. */
    NO_BIND,
    /** The fast cores, in turns. */
    RAND_HIGH,
    /** The slow cores, in turns. */
    RAND_LOW
}
