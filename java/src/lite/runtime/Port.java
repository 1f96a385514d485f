package lite.runtime;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** An input or output of a model, at one shape: a dense tensor in row-major order. */
public final class Port {
    /** The lengths least, least + step and so on, up to most. */
    public static final class Range {
        public final long least;
        public final long most;
        public final long step;

        Range(long least, long most, long step) {
            this.least = least;
            this.most = most;
            this.step = step;
        }
    }

    private static final int RANGE_FIELDS = 3;

    private final String name;
    private final DataType type;
    private final long[] shape;
    private final long[] ranges;
    private final long byteCount;
    private final int countedAxis;
    private final int carried;
    private final float scale;
    private final int zeroPoint;

    /** Called by the JNI file. */
    Port(byte[] name, int dtype, long[] shape, long[] ranges, long byteCount, int countedAxis,
            int carried, float scale, int zeroPoint) {
        this.name = Native.text(name);
        this.type = DataType.withNumber(dtype);
        this.shape = shape;
        this.ranges = ranges;
        this.byteCount = byteCount;
        this.countedAxis = countedAxis;
        this.carried = carried;
        this.scale = scale;
        this.zeroPoint = zeroPoint;
    }

    public String getName() {
        return name;
    }

    public DataType getType() {
        return type;
    }

    /** For an output whose lengths depend on data, it has the most that they can be. */
    public long[] getShape() {
        return shape.clone();
    }

    /** The lengths that {@link Model#setShapes} may give an axis. An output has only its own. */
    public Range getRange(int axis) {
        if (ranges.length == 0) return new Range(shape[axis], shape[axis], 1);
        int first = RANGE_FIELDS * axis;
        return new Range(ranges[first], ranges[first + 1], ranges[first + 2]);
    }

    public int getElementCount() {
        return asSize(byteCount / type.getByteCount());
    }

    public long getByteCount() {
        return byteCount;
    }

    /** The first axis whose length depends on data, or -1. See {@link Model#getResultShape}. */
    public int getCountedAxis() {
        return countedAxis;
    }

    /** Whether it is a stream's state, which the model keeps from run to run. */
    public boolean isCarried() {
        return carried >= 0;
    }

    /** 0 unless it is quantised. An element then stands for (element - zero point) * scale. */
    public float getScale() {
        return scale;
    }

    public int getZeroPoint() {
        return zeroPoint;
    }

    /** A new direct buffer of its size, in the native byte order. */
    public ByteBuffer allocate() {
        return ByteBuffer.allocateDirect(asSize(byteCount)).order(ByteOrder.nativeOrder());
    }

    @Override
    public String toString() {
        return name + ": " + type + Arrays.toString(shape);
    }

    private int asSize(long count) {
        if (count > Integer.MAX_VALUE) throw new LiteException(this + " is too large for Java");
        return (int) count;
    }
}
