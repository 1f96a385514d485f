package lite.runtime;

import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;

/** The part of a caller's memory that C may use. Only what has passed these checks reaches C. */
final class Region {
    // The JNI file reads these four.
    Object memory;
    boolean isArray;
    long offset;
    long byteCount;

    private final String name;
    private final DataType type;
    private final boolean isWritten;

    Region(String name, DataType type, boolean isWritten) {
        this.name = name;
        this.type = type;
        this.isWritten = isWritten;
    }

    static Region toRead(String name, DataType type, Object memory) {
        return new Region(name, type, false).pointAt(memory);
    }

    static Region toWrite(String name, DataType type, Object memory) {
        return new Region(name, type, true).pointAt(memory);
    }

    /** Allocates nothing, unless it throws. */
    Region pointAt(Object given) {
        if (given == null) throw new NullPointerException(name + " is null");
        isArray = type.arrayClass.isInstance(given);
        if (isArray) {
            offset = 0;
            byteCount = (long) Array.getLength(given) * type.getByteCount();
        } else if (given instanceof ByteBuffer) {
            measure((Buffer) given, 1);
        } else if (type.bufferClass.isInstance(given)) {
            measure((Buffer) given, type.getByteCount());
        } else {
            throw refusal("holds " + type + ", so it takes a direct buffer of that or a "
                    + type.arrayClass.getSimpleName() + ", not a "
                    + given.getClass().getSimpleName());
        }
        memory = given;
        return this;
    }

    /** The {@code count} bytes from {@code start} on, which it must have. */
    Region part(long start, long count) {
        if (byteCount < start + count) {
            throw refusal("needs " + (start + count) + " bytes, not " + byteCount);
        }
        Region part = new Region(name, type, isWritten);
        part.memory = memory;
        part.isArray = isArray;
        part.offset = offset + start;
        part.byteCount = count;
        return part;
    }

    private void measure(Buffer buffer, int elementBytes) {
        if (!buffer.isDirect()) {
            throw refusal("is not a direct buffer; use ByteBuffer.allocateDirect(), or an array");
        }
        if (isWritten && buffer.isReadOnly()) throw refusal("is read-only");
        if (type.getByteCount() > 1 && orderOf(buffer) != ByteOrder.nativeOrder()) {
            throw refusal("has the wrong byte order; call order(ByteOrder.nativeOrder())");
        }
        // Each is read once, so that the region is within the buffer whatever other threads do.
        int position = buffer.position();
        int limit = buffer.limit();
        offset = (long) position * elementBytes;
        byteCount = (long) Math.max(limit - position, 0) * elementBytes;
    }

    private static ByteOrder orderOf(Buffer buffer) {
        if (buffer instanceof ByteBuffer) return ((ByteBuffer) buffer).order();
        if (buffer instanceof FloatBuffer) return ((FloatBuffer) buffer).order();
        if (buffer instanceof IntBuffer) return ((IntBuffer) buffer).order();
        if (buffer instanceof LongBuffer) return ((LongBuffer) buffer).order();
        if (buffer instanceof ShortBuffer) return ((ShortBuffer) buffer).order();
        return ((DoubleBuffer) buffer).order();
    }

    private IllegalArgumentException refusal(String problem) {
        return new IllegalArgumentException(name + " " + problem);
    }
}
