package lite.tests;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Objects;

/**
 * Runs the methods named test... of the classes given, and prints a line for each. Their files are
 * in the working folder, where tests/test_java.py puts them.
 */
final class Checks {
    interface Action {
        void run() throws Exception;
    }

    private Checks() {}

    public static void main(String[] classes) throws ReflectiveOperationException {
        for (String name : classes) {
            for (Method method : Class.forName("lite.tests." + name).getDeclaredMethods()) {
                if (!method.getName().startsWith("test")) continue;
                System.out.println(name + "." + method.getName() + " " + outcomeOf(method));
            }
        }
    }

    private static String outcomeOf(Method method) throws IllegalAccessException {
        try {
            method.invoke(null);
            return "passed";
        } catch (InvocationTargetException error) {
            return error.getCause() + " at " + Arrays.toString(error.getCause().getStackTrace());
        }
    }

    static void same(Object actual, Object expected) {
        if (!Objects.deepEquals(actual, expected)) {
            throw new AssertionError(
                    Arrays.deepToString(new Object[] {actual, "is not", expected}));
        }
    }

    static void near(float[] actual, float[] expected, float tolerance) {
        same(actual.length, expected.length);
        for (int i = 0; i < actual.length; i++) {
            if (!(Math.abs(actual[i] - expected[i]) <= tolerance)) {
                throw new AssertionError("at " + i + ", " + actual[i] + " is not " + expected[i]);
            }
        }
    }

    static void fails(Class<? extends Exception> type, String message, Action action) {
        try {
            action.run();
        } catch (Exception error) {
            if (type.isInstance(error) && error.getMessage().contains(message)) return;
            throw new AssertionError("expected '" + message + "', not " + error);
        }
        throw new AssertionError("expected '" + message + "', but nothing was thrown");
    }

    static void refused(String message, Action action) {
        fails(IllegalArgumentException.class, message, action);
    }

    static byte[] bytesOf(String file) throws IOException {
        return Files.readAllBytes(Paths.get(file));
    }

    static float[] floatsOf(String file) throws IOException {
        return floatsOf(ByteBuffer.wrap(bytesOf(file)).order(ByteOrder.LITTLE_ENDIAN));
    }

    static float[] floatsOf(ByteBuffer buffer) {
        FloatBuffer view = buffer.asFloatBuffer();
        float[] floats = new float[view.remaining()];
        view.get(floats);
        return floats;
    }

    static ByteBuffer direct(int byteCount) {
        return ByteBuffer.allocateDirect(byteCount).order(ByteOrder.nativeOrder());
    }

    static ByteBuffer direct(byte[] bytes) {
        ByteBuffer buffer = direct(bytes.length);
        buffer.duplicate().put(bytes);
        return buffer;
    }

    static ByteBuffer direct(float[] floats) {
        ByteBuffer buffer = direct(floats.length * Float.BYTES);
        buffer.asFloatBuffer().put(floats);
        return buffer;
    }
}
