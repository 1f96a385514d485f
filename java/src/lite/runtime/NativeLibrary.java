package lite.runtime;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** Finds the JNI library: where Android installed it, on java.library.path, or else in the jar. */
final class NativeLibrary {
    private static final String NAME = "lite_jni";

    private NativeLibrary() {}

    static void load() {
        try {
            System.loadLibrary(NAME);
        } catch (UnsatisfiedLinkError notInstalled) {
            String resource = "native/" + target() + "/" + System.mapLibraryName(NAME);
            try (InputStream library = NativeLibrary.class.getResourceAsStream(resource)) {
                if (library == null) {
                    throw new UnsatisfiedLinkError("this build of lite has no library for "
                            + System.getProperty("os.name") + " on " + target() + ": "
                            + notInstalled.getMessage());
                }
                loadCopyOf(library);
            } catch (IOException error) {
                throw new UnsatisfiedLinkError("cannot unpack lite into java.io.tmpdir: " + error);
            }
        }
    }

    /** As {@code lite device build} names it. */
    private static String target() {
        String architecture = System.getProperty("os.arch");
        if (architecture.equals("amd64")) return "x86_64";
        return architecture.equals("arm") ? "armv7" : architecture;
    }

    private static void loadCopyOf(InputStream library) throws IOException {
        File copy = File.createTempFile(NAME, ".so");
        try {
            try (OutputStream out = new FileOutputStream(copy)) {
                byte[] chunk = new byte[1 << 16];
                for (int count; (count = library.read(chunk)) >= 0;) out.write(chunk, 0, count);
            }
            System.load(copy.getAbsolutePath());
        } finally {
            copy.delete();
        }
    }
}
