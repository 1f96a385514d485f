package lite.runtime;

/** Where a frame lies in a tensor. It maps the tensor's pixels to the frame's, before its turn. */
public final class Placement {
    /** As many as lite_placement has. */
    static final int FIELD_COUNT = 7;

    private final int[] fields;

    Placement(int[] fields) {
        this.fields = fields;
    }

    /** Maps pairs of x and y, in place. (0, 0) is the outer corner of the first pixel. */
    public void pointsToFrame(Object points) {
        Native.toFrame(fields, groupsOf(2, "the points", points), false);
    }

    /** Maps pairs of opposite corners to left, top, right and bottom, in place, and clips them. */
    public void boxesToFrame(Object boxes) {
        Native.toFrame(fields, groupsOf(4, "the boxes", boxes), true);
    }

    private static Region groupsOf(int floats, String name, Object memory) {
        Region region = Region.toWrite(name, DataType.FLOAT32, memory);
        if (region.byteCount % (floats * Float.BYTES) != 0) {
            throw new IllegalArgumentException(name + " must have " + floats + " floats each");
        }
        return region;
    }
}
