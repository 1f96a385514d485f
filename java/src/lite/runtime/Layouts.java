package lite.runtime;

import java.util.Arrays;

/**
 * Changes the order of a dense tensor's axes, from one {@linkplain lite.runtime memory} to
 * another.
 */
public final class Layouts {
    private Layouts() {}

    /** Axis i of the destination is axis {@code axes[i]} of the source, whose shape is given. */
    public static void permute(KernelContext context, DataType type, long[] shape, int[] axes,
            Object source, Object destination) {
        if (axes.length != shape.length) {
            throw new IllegalArgumentException(
                    "the shape has " + shape.length + " axes, not " + axes.length);
        }
        long[] lengths = shape.clone();
        long byteCount = byteCount(type, lengths);
        Region from = Region.toRead("the source", type, source).part(0, byteCount);
        Region to = Region.toWrite("the destination", type, destination).part(0, byteCount);
        long address = context.handle.acquire();
        try {
            Native.permute(address, lengths, axes, type.getByteCount(), from, to);
        } finally {
            context.handle.release();
        }
    }

    /** The shape is the source's: N, C, H, W. */
    public static void nchwToNhwc(
            KernelContext context, DataType type, long[] shape, Object source, Object destination) {
        permute(context, type, shape, new int[] {0, 2, 3, 1}, source, destination);
    }

    /** The shape is the source's: N, H, W, C. */
    public static void nhwcToNchw(
            KernelContext context, DataType type, long[] shape, Object source, Object destination) {
        permute(context, type, shape, new int[] {0, 3, 1, 2}, source, destination);
    }

    private static long byteCount(DataType type, long[] shape) {
        long count = type.getByteCount();
        for (long length : shape) {
            if (length < 0 || length > Integer.MAX_VALUE || count > Long.MAX_VALUE / (length + 1)) {
                throw new IllegalArgumentException(
                        "no memory has the shape " + Arrays.toString(shape));
            }
            count *= length;
        }
        return count;
    }
}
