package lite.runtime;

/** Picks the best of a model's results, which are floats in {@linkplain lite.runtime memory}. */
public final class Ranking {
    private static final int BOX_FIELDS = 4;

    private Ranking() {}

    /** The places of the k largest values, best first. Of equals the earlier wins. */
    public static int[] topK(KernelContext context, Object values, int k) {
        Region from = Region.toRead("the values", DataType.FLOAT32, values);
        long count = floatCount(from);
        if (k < 0 || k > count) {
            throw new IllegalArgumentException("k must be from 0 to " + count + ", not " + k);
        }
        long[] places = new long[k];
        long address = context.handle.acquire();
        try {
            Native.topK(address, from, Region.toWrite("the places", DataType.INT64, places));
        } finally {
            context.handle.release();
        }
        return narrowed(places, k);
    }

    /**
     * Non-maximum suppression: the places of at most {@code most} boxes, best first. A box is two
     * opposite corners, and there is one for each score. It is dropped if its score is not above
     * {@code scoreThreshold}, or if it overlaps a better one by more than {@code iouThreshold}.
     */
    public static int[] nms(KernelContext context, Object boxes, Object scores, float iouThreshold,
            float scoreThreshold, int most) {
        if (most < 0) throw new IllegalArgumentException("most is negative: " + most);
        Region scoreRegion = Region.toRead("the scores", DataType.FLOAT32, scores);
        long count = floatCount(scoreRegion);
        long boxBytes = count * BOX_FIELDS * Float.BYTES;
        Region boxRegion = Region.toRead("the boxes", DataType.FLOAT32, boxes).part(0, boxBytes);
        long[] kept = new long[(int) Math.min(most, count)];
        Region keptRegion = Region.toWrite("the places", DataType.INT64, kept);
        long address = context.handle.acquire();
        try {
            int keptCount = Native.nms(
                    address, boxRegion, scoreRegion, iouThreshold, scoreThreshold, keptRegion);
            return narrowed(kept, keptCount);
        } finally {
            context.handle.release();
        }
    }

    private static long floatCount(Region region) {
        return region.byteCount / Float.BYTES;
    }

    private static int[] narrowed(long[] places, int count) {
        int[] result = new int[count];
        for (int i = 0; i < count; i++) result[i] = (int) places[i];
        return result;
    }
}
