package lite.runtime;

import java.io.FileDescriptor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A {@code .lite} file that is ready to run, with the shapes and the state of one run at a time.
 * Threads take turns for it. To run at once, each needs its own from {@link #newInstance}.
 */
public final class Model implements AutoCloseable {
    private interface Loader {
        long load(long context);
    }

    private final Handle weights;
    private final Handle runner;
    private final Object turn = new Object();
    /** The inputs and then the outputs, for what no change of shape affects. */
    private final Port[] ports;
    private final Region[] regions;
    private final int inputCount;

    private Model(Handle weights, long model, boolean isFirst) {
        this.weights = weights;
        runner = new Handle(
                "model", Native.createRunner(model, isFirst), Native::freeRunner, weights);
        List<Port> all = new ArrayList<>(getInputs());
        inputCount = all.size();
        all.addAll(getOutputs());
        ports = all.toArray(new Port[0]);
        regions = new Region[ports.length];
        for (int i = 0; i < ports.length; i++) {
            boolean isOutput = i >= inputCount;
            String name = (isOutput ? "output '" : "input '") + ports[i].getName() + "'";
            regions[i] = new Region(name, ports[i].getType(), isOutput);
        }
    }

    // ---- Loading. The file is copied and checked, so its source is free at once ----

    public static Model load(KernelContext context, String path) throws IOException {
        if (path.indexOf('\0') >= 0) throw new IOException("the path has a zero character");
        byte[] terminated = (path + '\0').getBytes(StandardCharsets.UTF_8);
        return open(context, address -> Native.loadPath(address, terminated));
    }

    /** Takes the bytes from the position to the limit. The buffer need not be direct. */
    public static Model load(KernelContext context, ByteBuffer file) throws IOException {
        Object memory = file;
        if (!file.isDirect()) {
            byte[] bytes = new byte[file.remaining()];
            file.duplicate().get(bytes);
            memory = bytes;
        }
        Region region = Region.toRead("the file", DataType.UINT8, memory);
        return open(context, address -> Native.loadMemory(address, region));
    }

    /**
     * Takes a part of an open file, such as an uncompressed asset of an APK. A length of -1 means
     * all the rest. The descriptor stays open, and its position does not move.
     */
    public static Model load(KernelContext context, FileDescriptor file, long offset, long length)
            throws IOException {
        if (!file.valid()) throw new IOException("the file descriptor is closed");
        return load(context, Native.descriptorNumber(file), offset, length);
    }

    /** The same for a descriptor's number, which Android's {@code ParcelFileDescriptor} gives. */
    public static Model load(KernelContext context, int descriptor, long offset, long length)
            throws IOException {
        if (offset < 0 || length < -1) {
            throw new IllegalArgumentException(
                    "a file has no part at the offset " + offset + " with the length " + length);
        }
        return open(context, address -> Native.loadDescriptor(address, descriptor, offset, length));
    }

    private static Model open(KernelContext context, Loader loader) throws IOException {
        long contextAddress = context.handle.acquire();
        try {
            long model = loader.load(contextAddress);
            Handle weights = new Handle("model", model, Native::freeModel, context.handle);
            try {
                return new Model(weights, model, true);
            } finally {
                weights.close(); // from here on, its instances keep it
            }
        } catch (LiteException | IllegalArgumentException error) {
            throw new IOException(error.getMessage(), error);
        } finally {
            context.handle.release();
        }
    }

    /** Another that shares these weights, with its own shapes and state. Close each of them. */
    public Model newInstance() {
        long model = acquireWeights();
        try {
            return new Model(weights, model, false);
        } finally {
            weights.release();
        }
    }

    private long acquireWeights() {
        runner.acquire();
        long model = weights.retain();
        runner.release();
        return model;
    }

    // ---- What it takes and gives ----

    /** At the shapes that are set. */
    public List<Port> getInputs() {
        return describePorts(false);
    }

    /** At the shapes that follow from those of the inputs. */
    public List<Port> getOutputs() {
        return describePorts(true);
    }

    private List<Port> describePorts(boolean areOutputs) {
        synchronized (turn) {
            long address = runner.acquire();
            try {
                List<Port> found = new ArrayList<>();
                for (Port port; (port = Native.port(address, areOutputs, found.size())) != null;) {
                    found.add(port);
                }
                return Collections.unmodifiableList(found);
            } finally {
                runner.release();
            }
        }
    }

    /** The inputs for each set of shapes or ranges that was exported. It starts with the first. */
    public List<List<Port>> getVariants() {
        long model = acquireWeights();
        try {
            List<List<Port>> variants = new ArrayList<>();
            do {
                List<Port> inputs = new ArrayList<>();
                for (int i = 0; i < inputCount; i++) {
                    inputs.add(Native.variantInput(model, variants.size(), i));
                }
                variants.add(inputs);
            } while (Native.variantInput(model, variants.size(), 0) != null);
            return variants;
        } finally {
            weights.release();
        }
    }

    /** What the source model says of itself, such as an OCR model's alphabet. */
    public Map<String, String> getMetadata() {
        long model = acquireWeights();
        try {
            Map<String, String> metadata = new LinkedHashMap<>();
            byte[] key;
            for (int i = 0; (key = Native.metadata(model, i)) != null; i += 2) {
                metadata.put(Native.text(key), Native.text(Native.metadata(model, i + 1)));
            }
            return metadata;
        } finally {
            weights.release();
        }
    }

    /** Takes a shape for each input. Null leaves a carried input the shape of its state. */
    public void setShapes(long[]... shapes) {
        requireCount("shapes", shapes.length, inputCount);
        long[][] given = shapes.clone();
        int[] ranks = new int[inputCount];
        int total = 0;
        for (int i = 0; i < inputCount; i++) {
            if (given[i] == null && !ports[i].isCarried()) {
                throw new NullPointerException("the shape of '" + ports[i].getName() + "' is null");
            }
            ranks[i] = given[i] == null ? -1 : given[i].length;
            total += Math.max(ranks[i], 0);
        }
        long[] lengths = new long[total];
        int filled = 0;
        for (long[] shape : given) {
            if (shape == null) continue;
            System.arraycopy(shape, 0, lengths, filled, shape.length);
            filled += shape.length;
        }
        synchronized (turn) {
            long address = runner.acquire();
            try {
                Native.setShapes(address, ranks, lengths);
            } finally {
                runner.release();
            }
        }
    }

    // ---- Running ----

    /**
     * Runs on {@linkplain lite.runtime memory} for each port, in their order. An input has exactly
     * its port's size, and an output at least that. A carried port may have null, and the model
     * then keeps its state. Nothing is allocated on the Java heap.
     *
     * @throws java.util.concurrent.CancellationException if another thread cancels it
     * @throws IllegalStateException if the model is closed, before the run or during it
     */
    public void run(Object[] inputs, Object[] outputs) {
        requireCount("inputs", inputs.length, inputCount);
        requireCount("outputs", outputs.length, ports.length - inputCount);
        synchronized (turn) {
            try {
                for (int i = 0; i < ports.length; i++) {
                    Object memory = i < inputCount ? inputs[i] : outputs[i - inputCount];
                    if (memory != null || !ports[i].isCarried()) regions[i].pointAt(memory);
                }
                runOnRegions();
            } finally {
                forgetMemory();
            }
        }
    }

    /** The same for a model with one input and one output, apart from those that are carried. */
    public void run(Object input, Object output) {
        Region from = onlyUncarried("inputs", 0, inputCount);
        Region to = onlyUncarried("outputs", inputCount, ports.length);
        synchronized (turn) {
            try {
                from.pointAt(input);
                to.pointAt(output);
                runOnRegions();
            } finally {
                forgetMemory();
            }
        }
    }

    private Region onlyUncarried(String role, int begin, int end) {
        Region found = null;
        int count = 0;
        for (int i = begin; i < end; i++) {
            if (ports[i].isCarried()) continue;
            found = regions[i];
            count++;
        }
        requireCount(role, 1, count);
        return found;
    }

    private static void requireCount(String role, int given, int needed) {
        if (given != needed) {
            throw new IllegalArgumentException(
                    "the model needs " + needed + " " + role + ", not " + given);
        }
    }

    private void runOnRegions() {
        long address = runner.acquire();
        try {
            Native.run(address, regions);
        } catch (RuntimeException error) {
            if (!runner.isClosed()) throw error;
        } finally {
            runner.release();
        }
        if (runner.isClosed()) throw new IllegalStateException("the model was closed during a run");
    }

    private void forgetMemory() {
        for (Region region : regions) region.memory = null;
    }

    /** The shape that the latest run gave an output, whose memory begins with those elements. */
    public long[] getResultShape(int output) {
        synchronized (turn) {
            long[] shape = outputPort(output).getShape();
            for (int axis = 0; axis < shape.length; axis++) {
                shape[axis] = getResultLength(output, axis);
            }
            return shape;
        }
    }

    /** One length of that shape, without allocating. */
    public long getResultLength(int output, int axis) {
        Port port = outputPort(output);
        synchronized (turn) {
            long address = runner.acquire();
            try {
                long length = Native.resultLength(address, output, axis);
                if (length >= 0) return length;
            } finally {
                runner.release();
            }
        }
        if (axis < 0 || axis >= port.getShape().length) {
            throw new IndexOutOfBoundsException(port + " has no axis " + axis);
        }
        throw new IllegalStateException(
                "there is no result, as the latest run failed or none began");
    }

    private Port outputPort(int output) {
        if (output < 0 || output >= ports.length - inputCount) {
            throw new IndexOutOfBoundsException("the model has no output " + output);
        }
        return ports[inputCount + output];
    }

    /** Starts a stream again: its state is zeros, or empty if it grows. */
    public void reset() {
        synchronized (turn) {
            long address = runner.acquire();
            Native.reset(address);
            runner.release();
        }
    }

    /** Ends another thread's run before its next step, and leaves the state as it was before. */
    public void cancel() {
        long address = runner.acquire();
        Native.cancel(address);
        runner.release();
    }

    /** Does not wait for another thread's run, which ends soon and throws. */
    @Override
    public void close() {
        if (!runner.shut()) return;
        Native.cancel(runner.address);
        runner.release();
    }
}
