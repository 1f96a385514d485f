package lite.tests;

import static lite.tests.Checks.direct;
import static lite.tests.Checks.floatsOf;
import static lite.tests.Checks.near;
import static lite.tests.Checks.refused;
import static lite.tests.Checks.same;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;
import lite.runtime.DataType;
import lite.runtime.Frame;
import lite.runtime.FrameTarget;
import lite.runtime.KernelContext;
import lite.runtime.Layouts;
import lite.runtime.Model;
import lite.runtime.Placement;
import lite.runtime.Ranking;
import lite.tests.Checks.Action;

final class ImagesTest {
    private static final KernelContext CONTEXT = new KernelContext();

    private static byte[] randomBytes(int count) {
        byte[] bytes = new byte[count];
        new Random(count).nextBytes(bytes);
        return bytes;
    }

    private static float[] tensorOf(Frame frame, FrameTarget target) {
        float[] tensor = new float[3 * target.getWidth() * target.getHeight()];
        frame.toTensor(CONTEXT, target, tensor);
        return tensor;
    }

    static void testLayouts() {
        int channels = 3;
        int pixels = 5 * 37;
        float[] planar = new float[channels * pixels];
        float[] interleaved = new float[planar.length];
        for (int i = 0; i < planar.length; i++) {
            planar[i] = i;
            interleaved[i % pixels * channels + i / pixels] = i;
        }
        ByteBuffer result = direct(4 * planar.length);
        Layouts.nchwToNhwc(CONTEXT, DataType.FLOAT32, new long[] {1, 3, 5, 37}, planar, result);
        same(floatsOf(result), interleaved);
        float[] back = new float[planar.length];
        Layouts.nhwcToNchw(CONTEXT, DataType.FLOAT32, new long[] {1, 5, 37, 3}, result, back);
        same(back, planar);
        byte[] bytes = {0, 0, 0, 0, 0, 0, 9};
        byte[] matrix = {1, 2, 3, 4, 5, 6};
        Layouts.permute(
                CONTEXT, DataType.UINT8, new long[] {2, 3}, new int[] {1, 0}, matrix, bytes);
        same(bytes, new byte[] {1, 4, 2, 5, 3, 6, 9});
    }

    private static Action permuting(long[] shape, int[] axes, Object from, Object to) {
        return () -> Layouts.permute(CONTEXT, DataType.INT8, shape, axes, from, to);
    }

    static void testBadLayouts() {
        ByteBuffer six = direct(6);
        long[] shape = {2, 3};
        int[] axes = {1, 0};
        refused("source needs 6 bytes, not 5", permuting(shape, axes, direct(5), six));
        refused("destination needs 6 bytes", permuting(shape, axes, six, new byte[5]));
        refused("repeated", permuting(shape, new int[] {1, 1}, six, direct(6)));
        refused("2 axes, not 1", permuting(shape, new int[1], six, direct(6)));
        refused("rank 0 to 64", permuting(new long[65], new int[65], six, direct(6)));
        refused("no memory has", permuting(new long[] {-2, -3}, axes, six, direct(6)));
        refused("no memory has", permuting(new long[] {1L << 32, 1L << 32}, axes, six, six));
        refused("overlap", permuting(shape, axes, six, six));
    }

    static void testPixelsAreTurnedAndNormalised() {
        int width = 7;
        int height = 5;
        byte[] rgb = randomBytes(3 * width * height);
        float[] mean = {10, 20, 30};
        float[] deviation = {2, 4, 8};
        float[] expected = new float[rgb.length];
        int[] colors = new int[width * height];
        for (int i = 0; i < rgb.length; i++) {
            int c = 2 - i % 3;
            int x = i / 3 % width;
            int y = i / 3 / width;
            expected[(x * height + height - 1 - y) * 3 + c] =
                    ((rgb[i] & 255) - mean[c]) / deviation[c];
            colors[i / 3] |= (rgb[i] & 255) << 8 * c;
        }
        FrameTarget target =
                new FrameTarget(height, width).channelsLast().bgr().normalize(mean, deviation);
        for (Frame frame : Arrays.asList(Frame.packed(Frame.Format.RGB, width, height, rgb),
                     Frame.ofColors(width, height, colors))) {
            near(tensorOf(frame.rotation(90), target), expected, 1e-4f);
        }
    }

    /** As CameraX gives them: U and V are two views of the same pairs, and rows are padded. */
    static void testCameraPlanes() {
        int width = 33;
        int height = 21;
        int stride = 64;
        byte[] nv21 = randomBytes(width * height + 34 * 11);
        ByteBuffer luma = ByteBuffer.allocateDirect(20 * stride + width);
        ByteBuffer pairs = ByteBuffer.allocateDirect(10 * stride + 34);
        for (int i = 0; i < width * height; i++) luma.put(i / width * stride + i % width, nv21[i]);
        for (int i = 0; i < 34 * 11; i++)
            pairs.put(i / 34 * stride + i % 34, nv21[width * height + i]);
        Frame.Plane y = new Frame.Plane(luma, stride, 1);
        Frame.Plane v = new Frame.Plane(pairs.duplicate().limit(pairs.limit() - 1), stride, 2);
        Frame.Plane u = new Frame.Plane(pairs.duplicate().position(1), stride, 2);
        FrameTarget target = new FrameTarget(16, 16);
        near(tensorOf(new Frame(Frame.Format.YUV_420_888, width, height, y, u, v), target),
                tensorOf(Frame.packed(Frame.Format.NV21, width, height, nv21), target), 1e-3f);
        Frame.Plane cut = new Frame.Plane(direct(672), stride, 2);
        refused("plane 1 needs 673 bytes, not 672",
                () -> new Frame(Frame.Format.YUV_420_888, width, height, y, cut, v));
    }

    static void testEveryFormatGivesItsColour() {
        byte y = 120;
        byte u = 100;
        byte v = (byte) 150;
        float[] full = {150.8f, 113.9f, 70.4f}; // by BT.601
        float[] video = {156.2f, 114.1f, 64.6f};
        float[] rgb = {1, 2, 3};
        Object[][] cases = {{"NV21", new byte[] {y, v, u}, full},
                {"NV12", new byte[] {y, u, v}, video}, {"I420", new byte[] {y, u, v}, video},
                {"YUV_420_888", new byte[] {y, u, v}, full}, {"RGB", new byte[] {1, 2, 3}, rgb},
                {"BGR", new byte[] {3, 2, 1}, rgb}, {"RGBA", new byte[] {1, 2, 3, 9}, rgb},
                {"BGRA", new byte[] {3, 2, 1, 9}, rgb}, {"RGB_PLANES", new byte[] {1, 2, 3}, rgb}};
        same(cases.length, Frame.Format.values().length);
        FrameTarget pixel = new FrameTarget(1, 1);
        for (Object[] each : cases) {
            Frame frame = Frame.packed(Frame.Format.valueOf((String) each[0]), 1, 1, each[1]);
            near(tensorOf(frame, pixel), (float[]) each[2], 0.2f);
            near(tensorOf(frame.fullRange(true), pixel), each[2] == rgb ? rgb : full, 0.2f);
        }
    }

    static void testBarsAndTheWayBack() {
        Frame frame = Frame.packed(Frame.Format.RGB, 8, 4, new byte[96]).rotation(90);
        float[] tensor = new float[48];
        Placement placement = frame.toTensor(CONTEXT, new FrameTarget(4, 4).pad(1, 2, 3), tensor);
        same(Arrays.copyOfRange(tensor, 16, 20), new float[] {2, 0, 0, 2});
        same(tensorOf(frame, new FrameTarget(4, 4).pad(1, 2, 3).stretch()), new float[48]);
        float[] points = {1, 0, 3, 1};
        placement.pointsToFrame(points);
        same(points, new float[] {0, 4, 2, 0});
        ByteBuffer boxes = direct(new float[] {2, 1, 4, 2});
        placement.boxesToFrame(boxes);
        same(floatsOf(boxes), new float[] {2, 0, 4, 2});
        refused("4 floats each", () -> placement.boxesToFrame(new float[6]));
        refused("not aligned", () -> placement.boxesToFrame(direct(17).position(1)));
    }

    static void testATargetFollowsAnInput() throws IOException {
        try (Model model = Model.load(CONTEXT, "bytes.lite")) {
            FrameTarget target = FrameTarget.of(model.getInputs().get(0)); // int8 [1, 1, 2, 3]
            Frame frame = Frame.packed(Frame.Format.RGB, 2, 1, new byte[] {0, 10, 20, 30, 40, -1});
            byte[] tensor = new byte[6];
            frame.toTensor(CONTEXT, target, tensor);
            same(tensor, new byte[] {0, 10, 20, 30, 40, 127});
            frame.toTensor(
                    CONTEXT, target.normalize(10, 5).quantize(DataType.INT8, 0.5f, -3), tensor);
            same(tensor, new byte[] {-7, -3, 1, 5, 9, 95});
        }
    }

    static void testBadFrames() {
        Frame.Format nv21 = Frame.Format.NV21;
        Frame.Plane plane = new Frame.Plane(direct(16), 4, 1);
        FrameTarget target = new FrameTarget(2, 2);
        refused("needs 24 bytes, not 23", () -> Frame.packed(nv21, 4, 4, new byte[23]));
        refused("has 2 planes, not 1", () -> new Frame(nv21, 4, 4, plane));
        refused("plane 0 needs 20 bytes, not 16", () -> new Frame(nv21, 4, 5, plane, plane));
        refused("from 1 to 65536", () -> new Frame(nv21, -4, 4, plane, plane));
        refused("from 1 to 65536", () -> new FrameTarget(0, 4));
        refused("positive", () -> new Frame.Plane(direct(16), -4, 1));
        refused("not a direct", () -> new Frame.Plane(ByteBuffer.allocate(16), 4, 1));
        refused("deviation is 0", () -> target.normalize(0, 0));
        Frame frame = Frame.packed(nv21, 4, 4, new byte[24]);
        refused("needs 48 bytes, not 44", () -> frame.toTensor(CONTEXT, target, new float[11]));
        refused("holds FLOAT32", () -> frame.toTensor(CONTEXT, target, new byte[48]));
        refused("not aligned", () -> frame.toTensor(CONTEXT, target, direct(49).position(1)));
        refused("rotate must be", () -> tensorOf(frame.rotation(45), target));
    }

    static void testRanking() {
        float[] scores = {0.8f, 0.9f, 0.1f, 0.7f};
        float[] boxes = {0, 0, 10, 10, 1, 1, 11, 11, 40, 40, 50, 50, 20, 20, 30, 30};
        same(Ranking.topK(CONTEXT, direct(scores), 3), new int[] {1, 0, 3});
        same(Ranking.nms(CONTEXT, boxes, scores, 0.5f, 0.2f, Integer.MAX_VALUE), new int[] {1, 3});
        same(Ranking.nms(CONTEXT, direct(boxes), direct(scores), 0.9f, 0, 2), new int[] {1, 0});
        same(Ranking.nms(CONTEXT, new float[0], new float[0], 0.5f, 0, 9), new int[0]);
        refused("from 0 to 4, not 5", () -> Ranking.topK(CONTEXT, scores, 5));
        refused("boxes needs 64 bytes", () -> Ranking.nms(CONTEXT, scores, scores, 0.5f, 0, 1));
    }
}
