package lite.runtime;

/**
 * The tensor that {@link Frame#toTensor} makes. At first it has the float channels R, G and B, one
 * after another, from 0 to 255, and a frame keeps its proportions between black bars.
 */
public final class FrameTarget {
    private static final int CHANNELS = 3;

    private final int width;
    private final int height;
    private DataType type = DataType.FLOAT32;
    private boolean stretches;
    private boolean isChannelsLast;
    private boolean isBgr;
    private float[] mean = {0, 0, 0};
    private float[] deviation = {1, 1, 1};
    private float[] pad = {0, 0, 0};
    private float scale = 1;
    private int zeroPoint;

    public FrameTarget(int width, int height) {
        Frame.requireSides("tensor", width, height);
        this.width = width;
        this.height = height;
    }

    /** With the size, layout, type and quantisation of an input [1, 3, H, W] or [1, H, W, 3]. */
    public static FrameTarget of(Port input) {
        long[] shape = input.getShape();
        if (shape.length != 4 || shape[0] != 1 || (shape[1] != CHANNELS && shape[3] != CHANNELS)) {
            throw new IllegalArgumentException(input + " is not one image with 3 channels");
        }
        FrameTarget target = shape[1] == CHANNELS
                ? new FrameTarget((int) shape[3], (int) shape[2])
                : new FrameTarget((int) shape[2], (int) shape[1]).channelsLast();
        if (input.getType() == DataType.FLOAT32) return target;
        float scale = input.getScale() == 0 ? 1 : input.getScale();
        return target.quantize(input.getType(), scale, input.getZeroPoint());
    }

    public int getWidth() {
        return width;
    }

    public int getHeight() {
        return height;
    }

    /** Every channel becomes (pixel - mean) / deviation, where a pixel is from 0 to 255. */
    public FrameTarget normalize(float mean, float deviation) {
        return normalize(
                new float[] {mean, mean, mean}, new float[] {deviation, deviation, deviation});
    }

    /** The same with a number for each channel of the tensor. */
    public FrameTarget normalize(float[] mean, float[] deviation) {
        if (mean.length != CHANNELS || deviation.length != CHANNELS) {
            throw new IllegalArgumentException("the mean and the deviation need 3 numbers each");
        }
        for (float each : deviation) {
            if (each == 0) throw new IllegalArgumentException("a deviation is 0");
        }
        this.mean = mean.clone();
        this.deviation = deviation.clone();
        return this;
    }

    /** Writes UINT8 or INT8: a normalised value / scale + zeroPoint, rounded and saturated. */
    public FrameTarget quantize(DataType type, float scale, int zeroPoint) {
        if (type != DataType.UINT8 && type != DataType.INT8) {
            throw new IllegalArgumentException("a frame cannot become " + type);
        }
        if (!(scale > 0)) throw new IllegalArgumentException("the scale is " + scale);
        this.type = type;
        this.scale = scale;
        this.zeroPoint = zeroPoint;
        return this;
    }

    /** HWC rather than CHW. */
    public FrameTarget channelsLast() {
        isChannelsLast = true;
        return this;
    }

    /** The channels are B, G and R. */
    public FrameTarget bgr() {
        isBgr = true;
        return this;
    }

    /** A frame fills the tensor, whatever its proportions. */
    public FrameTarget stretch() {
        stretches = true;
        return this;
    }

    /** The pixel that fills the bars, in the order of the tensor's channels. */
    public FrameTarget pad(float first, float second, float third) {
        pad = new float[] {first, second, third};
        return this;
    }

    /** What C is told, taken at one moment, so that the tensor is checked for what is written. */
    final class Snapshot {
        final DataType elementType = type;
        final long byteCount = (long) width * height * CHANNELS * elementType.getByteCount();
        final int[] fields;
        /** The gains, the offsets and the pad. */
        final float[] levels = new float[3 * CHANNELS];

        Snapshot(int rotation) {
            fields = new int[] {height, width, rotation, stretches ? 1 : 0, isChannelsLast ? 1 : 0,
                    isBgr ? 1 : 0, elementType.number};
            for (int c = 0; c < CHANNELS; c++) {
                double gain = 1 / ((double) deviation[c] * scale);
                levels[c] = (float) gain;
                levels[CHANNELS + c] = (float) (zeroPoint - mean[c] * gain);
                levels[2 * CHANNELS + c] = pad[c];
            }
        }
    }
}
