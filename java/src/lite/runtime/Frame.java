package lite.runtime;

/** A picture from a camera, a decoder or a bitmap. It refers to its pixels, and copies none. */
public final class Frame {
    /** Chroma has half the width and half the height, rounded up. Alpha is ignored. */
    public enum Format {
        // In the order of lite_frame_format, with the bytes that a pixel has in each plane.
        /** Y; pairs of V and U. */
        NV21(true, 1, 2),
        /** Y; pairs of U and V. */
        NV12(true, 1, 2),
        /** Y; U; V. */
        I420(true, 1, 1, 1),
        RGB(false, 3),
        BGR(false, 3),
        RGBA(false, 4),
        BGRA(false, 4),
        /** R; G; B. */
        RGB_PLANES(false, 1, 1, 1),
        /** Y; U; V, as Android's cameras give them. */
        YUV_420_888(true, 1, 1, 1);

        private final boolean isYuv;
        private final int[] pixelBytes;

        Format(boolean isYuv, int... pixelBytes) {
            this.isYuv = isYuv;
            this.pixelBytes = pixelBytes;
        }

        private int lengthIn(int plane, int length) {
            return isYuv && plane > 0 ? (length + 1) / 2 : length;
        }
    }

    /** Bytes in {@linkplain lite.runtime memory}. The last row needs no padding after it. */
    public static final class Plane {
        private final Region region;
        private final int rowStride;
        private final int pixelStride;

        /** Strides are in bytes. A buffer's position and limit are read now. */
        public Plane(Object memory, int rowStride, int pixelStride) {
            this(Region.toRead("a plane", DataType.UINT8, memory), rowStride, pixelStride);
        }

        private Plane(Region region, int rowStride, int pixelStride) {
            if (rowStride < 1 || pixelStride < 1) {
                throw new IllegalArgumentException(
                        "strides must be positive, not " + rowStride + " and " + pixelStride);
            }
            this.region = region;
            this.rowStride = rowStride;
            this.pixelStride = pixelStride;
        }
    }

    private static final int MAX_SIDE = 65536;

    private final Format format;
    private final int width;
    private final int height;
    private final Plane[] planes;
    private int rotation;
    private int range; // as lite_frame.full_range

    public Frame(Format format, int width, int height, Plane... planes) {
        requireSides("frame", width, height);
        this.format = format;
        this.width = width;
        this.height = height;
        this.planes = planes.clone();
        if (planes.length != format.pixelBytes.length) {
            throw new IllegalArgumentException(
                    format + " has " + format.pixelBytes.length + " planes, not " + planes.length);
        }
        for (int i = 0; i < planes.length; i++) {
            Plane plane = this.planes[i];
            long needed = (format.lengthIn(i, height) - 1L) * plane.rowStride
                    + (format.lengthIn(i, width) - 1L) * plane.pixelStride + format.pixelBytes[i];
            if (plane.region.byteCount < needed) {
                throw new IllegalArgumentException("plane " + i + " needs " + needed
                        + " bytes, not " + plane.region.byteCount);
            }
        }
    }

    /** A frame whose rows and planes follow each other in one memory, without padding. */
    public static Frame packed(Format format, int width, int height, Object memory) {
        return packedIn(format, width, height, Region.toRead("the frame", DataType.UINT8, memory));
    }

    /** The colours that {@code Bitmap.getPixels} and {@code BufferedImage.getRGB} give. */
    public static Frame ofColors(int width, int height, int[] argb) {
        Region region = Region.toRead("the frame", DataType.INT32, argb);
        return packedIn(Format.BGRA, width, height, region); // every target is little-endian
    }

    private static Frame packedIn(Format format, int width, int height, Region region) {
        requireSides("frame", width, height);
        Plane[] planes = new Plane[format.pixelBytes.length];
        long start = 0;
        for (int i = 0; i < planes.length; i++) {
            int rowBytes = format.lengthIn(i, width) * format.pixelBytes[i];
            long byteCount = (long) rowBytes * format.lengthIn(i, height);
            planes[i] = new Plane(region.part(start, byteCount), rowBytes, format.pixelBytes[i]);
            start += byteCount;
        }
        return new Frame(format, width, height, planes);
    }

    static void requireSides(String name, int width, int height) {
        if (Math.min(width, height) < 1 || Math.max(width, height) > MAX_SIDE) {
            throw new IllegalArgumentException("the sides of the " + name + " must be from 1 to "
                    + MAX_SIDE + ", not " + width + "x" + height);
        }
    }

    /** The clockwise turn that makes it upright, as CameraX gives it: 0, 90, 180 or 270. */
    public Frame rotation(int degrees) {
        rotation = degrees;
        return this;
    }

    /** Whether Y runs from 0 to 255, not 16 to 235. By default only NV21 and YUV_420_888 do. */
    public Frame fullRange(boolean isFull) {
        range = isFull ? 1 : -1;
        return this;
    }

    /** Converts, turns, resizes bilinearly and normalises it into {@code tensor}, in one pass. */
    public Placement toTensor(KernelContext context, FrameTarget target, Object tensor) {
        FrameTarget.Snapshot wanted = target.new Snapshot(rotation);
        Region to =
                Region.toWrite("the tensor", wanted.elementType, tensor).part(0, wanted.byteCount);
        Region[] regions = new Region[planes.length];
        int[] strides = new int[2 * planes.length];
        for (int i = 0; i < planes.length; i++) {
            regions[i] = planes[i].region;
            strides[2 * i] = planes[i].rowStride;
            strides[2 * i + 1] = planes[i].pixelStride;
        }
        int[] frame = {format.ordinal(), height, width, range};
        int[] placement = new int[Placement.FIELD_COUNT];
        long address = context.handle.acquire();
        try {
            Native.frameToTensor(
                    address, frame, regions, strides, wanted.fields, wanted.levels, to, placement);
        } finally {
            context.handle.release();
        }
        return new Placement(placement);
    }
}
