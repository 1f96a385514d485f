package lite.tests;

import static lite.tests.Checks.bytesOf;
import static lite.tests.Checks.direct;
import static lite.tests.Checks.fails;
import static lite.tests.Checks.floatsOf;
import static lite.tests.Checks.near;
import static lite.tests.Checks.refused;
import static lite.tests.Checks.same;

import java.io.File;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import lite.runtime.KernelContext;
import lite.runtime.Model;
import lite.runtime.Port;
import lite.runtime.PowerMode;

final class LoadingTest {
    /** bundle.bin has the model between this many other bytes on each side. */
    private static final int MARGIN = 1001;

    private static void requireRight(Model loaded) throws IOException {
        try (Model model = loaded) {
            float[] y = new float[model.getOutputs().get(0).getElementCount()];
            model.run(floatsOf("x_8x8.bin"), y);
            near(y, floatsOf("y_8x8.bin"), 1e-5f);
        }
    }

    static void testEverySource() throws IOException {
        int length = (int) new File("fixed.lite").length();
        byte[] bundle = bytesOf("bundle.bin");
        try (KernelContext context = new KernelContext();
                FileInputStream part = new FileInputStream("bundle.bin");
                FileInputStream whole = new FileInputStream("fixed.lite")) {
            requireRight(Model.load(context, "fixed.lite"));
            for (ByteBuffer buffer : Arrays.asList(ByteBuffer.wrap(bundle), direct(bundle))) {
                buffer.position(MARGIN).limit(MARGIN + length);
                requireRight(Model.load(context, buffer.asReadOnlyBuffer()));
                requireRight(Model.load(context, buffer));
                same(buffer.position(), MARGIN);
            }
            requireRight(Model.load(context, part.getFD(), MARGIN, length));
            same(part.getChannel().position(), 0L);
            requireRight(Model.load(context, whole.getFD(), 0, -1));
        }
    }

    static void testBadSources() throws IOException {
        long length = new File("fixed.lite").length();
        try (KernelContext context = new KernelContext()) {
            fails(IOException.class, "No such file", () -> Model.load(context, "absent.lite"));
            fails(IOException.class, "zero", () -> Model.load(context, "fixed.lite\0x"));
            fails(IOException.class, "not a .lite file", () -> Model.load(context, "bundle.bin"));
            fails(IOException.class, "empty", () -> Model.load(context, direct(0)));
            fails(IOException.class, "not a file descriptor", () -> Model.load(context, -1, 0, 64));
            FileInputStream file = new FileInputStream("bundle.bin");
            FileDescriptor open = file.getFD();
            fails(IOException.class, "truncated", () -> Model.load(context, open, MARGIN, 640));
            fails(IOException.class, "too long", () -> Model.load(context, open, MARGIN, -1));
            fails(IOException.class, "ends at", () -> Model.load(context, open, 1L << 40, length));
            fails(IOException.class, "ends at", () -> Model.load(context, open, 1, Long.MAX_VALUE));
            refused("offset -1", () -> Model.load(context, open, -1, length));
            file.close();
            fails(IOException.class, "closed", () -> Model.load(context, open, MARGIN, length));
        }
    }

    static void testDamagedFiles() throws IOException {
        byte[] good = bytesOf("fixed.lite");
        Random random = new Random(1);
        try (KernelContext context = new KernelContext()) {
            for (int i = 0; i < 100; i++) {
                byte[] flipped = good.clone();
                flipped[32 + random.nextInt(good.length - 32)] ^= (byte) (1 << i % 8);
                fails(IOException.class, "corrupt", () -> Model.load(context, direct(flipped)));
                ByteBuffer cut = ByteBuffer.wrap(good, 0, 1 + random.nextInt(good.length - 1));
                fails(IOException.class, "truncated", () -> Model.load(context, cut));
            }
        }
    }

    static void testPortsAndMetadata() throws IOException {
        try (KernelContext context = new KernelContext();
                Model model = Model.load(context, "fixed.lite")) {
            same(model.getInputs().toString(), "[x: FLOAT32[1, 3, 8, 8]]");
            Port y = model.getOutputs().get(0);
            same(y.getShape(), new long[] {1, 8, 4, 4});
            same(Arrays.asList(y.getName(), y.getElementCount(), y.getByteCount(), y.getScale(),
                         y.getCountedAxis(), y.isCarried(), y.allocate().capacity()),
                    Arrays.asList("y", 128, 512L, 0f, -1, false, 512));
            List<List<Port>> variants = model.getVariants();
            same(variants.toString(), "[[x: FLOAT32[1, 3, 8, 8]], [x: FLOAT32[1, 3, 12, 10]]]");
            same(model.getMetadata(), Collections.singletonMap("alphabet", "\u00e9\ud83d\ude00"));
        }
    }

    static void testContexts() throws IOException {
        for (PowerMode mode : PowerMode.values()) {
            try (KernelContext context = new KernelContext(mode, 2)) {
                requireRight(Model.load(context, "fixed.lite"));
            }
        }
        refused("threads must be 0 to 256", () -> new KernelContext(PowerMode.HIGH, -1));
    }
}
