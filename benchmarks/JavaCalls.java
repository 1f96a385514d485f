import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import lite.runtime.KernelContext;
import lite.runtime.Model;
import lite.runtime.Port;

/** For java_calls.py: MODEL buffers|arrays REPEATS. Prints the median run in microseconds. */
final class JavaCalls {
    private JavaCalls() {}

    private static Object[] memoryFor(List<Port> ports, boolean usesArrays) {
        Object[] memory = new Object[ports.size()];
        Arrays.setAll(memory,
                i
                -> usesArrays ? new float[ports.get(i).getElementCount()]
                              : ports.get(i).allocate());
        return memory;
    }

    public static void main(String[] arguments) throws IOException {
        boolean usesArrays = arguments[1].equals("arrays");
        long[] laps = new long[Integer.parseInt(arguments[2])];
        try (KernelContext context = new KernelContext();
                Model model = Model.load(context, arguments[0])) {
            Object[] inputs = memoryFor(model.getInputs(), usesArrays);
            Object[] outputs = memoryFor(model.getOutputs(), usesArrays);
            for (int i = 0; i < 2 * laps.length; i++) { // the first half warms up
                long start = System.nanoTime();
                model.run(inputs, outputs);
                laps[i % laps.length] = System.nanoTime() - start;
            }
        }
        Arrays.sort(laps);
        System.out.println(laps[laps.length / 2] / 1e3);
    }
}
