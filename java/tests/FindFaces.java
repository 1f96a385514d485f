package lite.tests;

import java.io.IOException;
import lite.example.FaceFinder;
import lite.runtime.Frame;
import lite.runtime.KernelContext;
import lite.runtime.Model;

/** Runs the Android example's logic: MODEL WIDTH HEIGHT ROTATION NV21_FILE. */
final class FindFaces {
    private FindFaces() {}

    public static void main(String[] arguments) throws IOException {
        int width = Integer.parseInt(arguments[1]);
        int height = Integer.parseInt(arguments[2]);
        Frame frame = Frame.packed(Frame.Format.NV21, width, height, Checks.bytesOf(arguments[4]));
        frame.rotation(Integer.parseInt(arguments[3]));
        try (KernelContext context = new KernelContext();
                Model model = Model.load(context, arguments[0])) {
            for (FaceFinder.Face face : new FaceFinder(context, model).find(frame)) {
                System.out.println(
                        face.left + " " + face.top + " " + face.right + " " + face.bottom);
            }
        }
    }
}
