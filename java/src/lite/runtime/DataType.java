package lite.runtime;

import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;

/** The type of a tensor's elements. One that Java lacks is held in the integer of its width. */
public enum DataType {
    FLOAT32(1, 4, float[].class, FloatBuffer.class),
    UINT8(2, 1, byte[].class, ByteBuffer.class),
    INT8(3, 1, byte[].class, ByteBuffer.class),
    UINT16(4, 2, short[].class, ShortBuffer.class),
    INT16(5, 2, short[].class, ShortBuffer.class),
    INT32(6, 4, int[].class, IntBuffer.class),
    INT64(7, 8, long[].class, LongBuffer.class),
    BOOL(9, 1, boolean[].class, ByteBuffer.class),
    FLOAT16(10, 2, short[].class, ShortBuffer.class),
    FLOAT64(11, 8, double[].class, DoubleBuffer.class),
    UINT32(12, 4, int[].class, IntBuffer.class),
    UINT64(13, 8, long[].class, LongBuffer.class);

    /** Its lite_dtype. */
    final int number;

    final Class<?> arrayClass;
    final Class<?> bufferClass;
    private final int byteCount;

    DataType(int number, int byteCount, Class<?> arrayClass, Class<?> bufferClass) {
        this.number = number;
        this.byteCount = byteCount;
        this.arrayClass = arrayClass;
        this.bufferClass = bufferClass;
    }

    /** The size of one element. */
    public int getByteCount() {
        return byteCount;
    }

    static DataType withNumber(int number) {
        for (DataType type : values()) {
            if (type.number == number) return type;
        }
        throw new LiteException("Java has no type for the dtype " + number);
    }
}
