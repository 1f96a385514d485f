package lite.tests;

import static lite.tests.Checks.direct;
import static lite.tests.Checks.fails;
import static lite.tests.Checks.floatsOf;
import static lite.tests.Checks.near;
import static lite.tests.Checks.refused;
import static lite.tests.Checks.same;

import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;
import lite.runtime.KernelContext;
import lite.runtime.Model;
import lite.runtime.Port;

final class RunningTest {
    private static Model load(String name) throws IOException {
        try (KernelContext context = new KernelContext()) {
            return Model.load(context, name);
        }
    }

    static void testBuffersAreUsedFromTheirPositions() throws IOException {
        float[] x = floatsOf("x_8x8.bin");
        float[] y = floatsOf("y_8x8.bin");
        FloatBuffer input = direct(4 * (x.length + 5)).asFloatBuffer();
        input.position(3);
        input.put(x).flip().position(3);
        ByteBuffer output = direct(4 * (y.length + 4));
        output.position(8);
        try (Model model = load("fixed.lite")) {
            model.run(input.asReadOnlyBuffer(), output);
        }
        same(Arrays.asList(input.position(), output.position()), Arrays.asList(3, 8));
        float[] expected = new float[y.length + 4];
        System.arraycopy(y, 0, expected, 2, y.length);
        output.rewind();
        near(floatsOf(output), expected, 1e-5f);
    }

    static void testEveryType() throws IOException {
        Object[] given = {new float[] {1.5f, -2}, new double[] {1e300, 3},
                new long[] {1L << 40, -1}, new int[] {7, -8}, new short[] {0x3c00, 2},
                new byte[] {-1, 9}, new boolean[] {true, false}};
        Object[] results = {new float[2], new double[2], new long[2], new int[2], new short[2],
                new byte[2], new boolean[2]};
        Object[] buffers = {direct(8).asFloatBuffer(), direct(16).asDoubleBuffer(),
                direct(16).asLongBuffer(), direct(8).asIntBuffer(), direct(4).asShortBuffer(),
                ByteBuffer.allocateDirect(2), ByteBuffer.allocateDirect(2)};
        try (Model model = load("types.lite")) {
            model.run(given, buffers);
            model.run(buffers, results);
            same(results, given);
            refused("needs 7 inputs, not 1", () -> model.run(given[0], results[0]));
            refused("needs 7 outputs, not 0", () -> model.run(given, new Object[0]));
        }
    }

    static void testBadMemory() throws IOException {
        try (Model model = load("fixed.lite")) {
            ByteBuffer x = direct(floatsOf("x_8x8.bin"));
            ByteBuffer y = direct(512);
            refused("input 'x' needs 768 bytes, not 764", () -> model.run(direct(764), y));
            refused("input 'x' needs 768 bytes, not 772", () -> model.run(new float[193], y));
            refused("input 'x' needs 768 bytes, not 0", () -> model.run(direct(0), y));
            refused("output 'y' needs 512 bytes, not 508", () -> model.run(x, new float[127]));
            refused("'x' is not a direct", () -> model.run(FloatBuffer.allocate(192), y));
            refused("'y' is not a direct", () -> model.run(x, ByteBuffer.allocate(512)));
            ByteBuffer swapped = direct(768).order(ByteOrder.BIG_ENDIAN);
            refused("byte order", () -> model.run(swapped, y));
            refused("byte order", () -> model.run(swapped.asFloatBuffer(), y));
            refused("read-only", () -> model.run(x, y.asFloatBuffer().asReadOnlyBuffer()));
            refused("holds FLOAT32", () -> model.run(new int[192], y));
            refused("holds FLOAT32", () -> model.run(x.asIntBuffer(), y));
            refused("not a String", () -> model.run("x", y));
            refused("not aligned", () -> model.run(direct(769).position(1), y));
            refused("overlaps", () -> model.run(x, x));
            fails(NullPointerException.class, "output 'y' is null", () -> model.run(x, null));
            model.run(x, y);
            near(floatsOf(y), floatsOf("y_8x8.bin"), 1e-5f);
        }
    }

    private static void requireRightAt(Model model, int height, int width) throws IOException {
        model.setShapes(new long[] {1, 3, height, width});
        Port port = model.getOutputs().get(0);
        same(port.getShape(), new long[] {1, 8, height / 2, width / 2});
        float[] y = new float[port.getElementCount()];
        model.run(floatsOf("x_" + height + "x" + width + ".bin"), y);
        near(y, floatsOf("y_" + height + "x" + width + ".bin"), 1e-5f);
        same(model.getResultShape(0), port.getShape());
    }

    static void testShapesChange() throws IOException {
        for (String name : Arrays.asList("fixed.lite", "ranged.lite")) {
            try (Model model = load(name)) {
                requireRightAt(model, 12, 10);
                refused("length 99", () -> model.setShapes(new long[] {1, 3, 99, 8}));
                refused("has 100 axes", () -> model.setShapes(new long[100]));
                refused("needs 1 shapes, not 0", () -> model.setShapes());
                requireRightAt(model, 8, 8);
            }
        }
        try (Model model = load("ranged.lite")) {
            Port.Range range = model.getInputs().get(0).getRange(3);
            same(new long[] {range.least, range.most, range.step}, new long[] {8, 32, 2});
        }
    }

    static void testResultsThatVaryInLength() throws IOException {
        try (Model model = load("detector.lite")) {
            fails(IllegalStateException.class, "no result", () -> model.getResultShape(0));
            same(model.getOutputs().get(0).getCountedAxis(), 0);
            long[] rows = new long[model.getOutputs().get(0).getElementCount()];
            model.run(new float[] {0, 0.6f, 0, 0, 0.9f, 0}, rows);
            same(model.getResultShape(0), new long[] {2, 3});
            same(Arrays.copyOf(rows, 6), new long[] {0, 0, 4, 0, 0, 1});
            model.run(new float[6], rows);
            same(model.getResultLength(0, 0), 0L);
            fails(IndexOutOfBoundsException.class, "no axis 2", () -> model.getResultLength(0, 2));
            fails(IndexOutOfBoundsException.class, "no output 1", () -> model.getResultShape(1));
        }
    }

    private static float[] feed(Model model, float... x) {
        float[] y = new float[2];
        model.run(x, y);
        return y;
    }

    /** y = -(x + state), and x + state is carried. */
    static void testStreams() throws IOException {
        try (Model first = load("sums.lite"); Model second = first.newInstance()) {
            same(first.getInputs().get(1).isCarried(), true);
            same(feed(first, 1, 2), new float[] {-1, -2});
            same(feed(second, 5, 5), new float[] {-5, -5});
            same(feed(first, 1, 2), new float[] {-2, -4});
            float[] y = new float[2];
            first.run(new Object[] {new float[2], new float[] {7, 8}}, new Object[] {y, null});
            same(feed(first, 1, 1), new float[] {-8, -9});
            first.reset();
            same(feed(first, 3, 4), new float[] {-3, -4});
            same(feed(second, 1, 1), new float[] {-6, -6});
        }
    }

    /** y sums the columns of all the rows that it has been fed. */
    static void testStateThatGrows() throws IOException {
        try (Model model = load("history.lite")) {
            model.setShapes(new long[] {2, 2}, null);
            same(feed(model, 1, 2, 3, 4), new float[] {4, 6});
            model.setShapes(new long[] {1, 2}, null);
            same(feed(model, 1, 1), new float[] {5, 7});
            same(feed(model, 1, 1), new float[] {6, 8});
            same(model.getResultShape(1), new long[] {4, 2});
        }
    }

    static void testRunsAllocateNothingOnTheHeap() throws IOException {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long self = Thread.currentThread().getId();
        try (Model model = load("fixed.lite")) {
            List<Object[]> forms = Arrays.asList(new Object[] {direct(768)},
                    new Object[] {direct(512).asFloatBuffer()}, new Object[] {new float[192]});
            float[] y = new float[128];
            long least = Long.MAX_VALUE; // of a few rounds, as the JVM allocates when it links
            for (int round = 0; round < 3; round++) {
                long start = threads.getThreadAllocatedBytes(self);
                long before = threads.getThreadAllocatedBytes(self);
                for (int i = 0; i < 20; i++) {
                    model.run(forms.get(0), forms.get(1));
                    model.run(forms.get(2)[0], y);
                    model.getResultLength(0, 1);
                }
                long after = threads.getThreadAllocatedBytes(self);
                least = Math.min(least, after - before - (before - start));
            }
            same(least, 0L);
        }
    }
}
