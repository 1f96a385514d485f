package lite.runtime;

import java.io.FileDescriptor;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CancellationException;

/** The functions of the JNI file. Text crosses as UTF-8, which JNI's own strings are not. */
final class Native {
    // Of lite_status.
    private static final int INVALID_ARGUMENT = 1;
    private static final int OVERLAP = 4;
    private static final int CANCELLED = 8;

    static {
        NativeLibrary.load();
    }

    private Native() {}

    static String text(byte[] utf8) {
        return utf8 == null ? null : new String(utf8, StandardCharsets.UTF_8);
    }

    /** Called by the JNI file. */
    static void fail(int status, byte[] cause) {
        switch (status) {
            case INVALID_ARGUMENT:
            case OVERLAP: throw new IllegalArgumentException(text(cause));
            case CANCELLED: throw new CancellationException(text(cause));
            default: throw new LiteException(text(cause));
        }
    }

    static native long createContext();

    /** Returns why a thread could not be bound, or null. */
    static native byte[] setRunMode(long context, int mode, int threads);

    static native void freeContext(long context);

    /** The path ends in a zero. */
    static native long loadPath(long context, byte[] path);

    static native long loadMemory(long context, Region file);

    static native long loadDescriptor(long context, int descriptor, long offset, long length);

    static native int descriptorNumber(FileDescriptor descriptor);

    static native void freeModel(long model);

    /** Keys and values in turn, and null past the last. */
    static native byte[] metadata(long model, int index);

    /** Null past the last input, and past the last variant. */
    static native Port variantInput(long model, int variant, int index);

    /** A runner is an instance, and what hands it Java's memory. */
    static native long createRunner(long model, boolean usesModelsInstance);

    static native void freeRunner(long runner);

    /** At the shapes that are set. Null past the last. */
    static native Port port(long runner, boolean isOutput, int index);

    /** The lengths of all inputs are in one array. A rank of -1 leaves a state its shape. */
    static native void setShapes(long runner, int[] ranks, long[] lengths);

    /** The regions are the inputs and then the outputs. */
    static native void run(long runner, Region[] regions);

    /** -1 if there is no result. */
    static native long resultLength(long runner, int output, int axis);

    static native void reset(long runner);

    static native void cancel(long runner);

    static native void permute(
            long context, long[] shape, int[] axes, int elementBytes, Region from, Region to);

    /** The JNI file has a struct for each array of numbers. */
    static native void frameToTensor(long context, int[] frame, Region[] planes, int[] strides,
            int[] target, float[] levels, Region tensor, int[] placement);

    static native void toFrame(int[] placement, Region coordinates, boolean areBoxes);

    static native void topK(long context, Region values, Region places);

    /** Returns how many it kept. */
    static native int nms(long context, Region boxes, Region scores, float iouThreshold,
            float scoreThreshold, Region kept);
}
