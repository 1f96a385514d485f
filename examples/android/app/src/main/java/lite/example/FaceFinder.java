package lite.example;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import lite.runtime.Frame;
import lite.runtime.FrameTarget;
import lite.runtime.KernelContext;
import lite.runtime.Model;
import lite.runtime.Placement;
import lite.runtime.Port;
import lite.runtime.Ranking;

/** Finds faces with UltraFace, for one thread at a time. It needs nothing of Android. */
public final class FaceFinder {
    /** In the pixels of the frame, before its turn. */
    public static final class Face {
        public final float left;
        public final float top;
        public final float right;
        public final float bottom;
        public final float score;

        Face(float[] box, float score) {
            left = box[0];
            top = box[1];
            right = box[2];
            bottom = box[3];
            this.score = score;
        }
    }

    private static final float MOST_OVERLAP = 0.3f;
    private static final float LEAST_SCORE = 0.7f;
    private static final int MOST_FACES = 64;

    private final KernelContext context;
    private final Model model;
    private final FrameTarget target;
    private final ByteBuffer tensor;
    /** For each candidate, the chances of background and of a face. */
    private final float[] chances;
    /** For each candidate, its corners as fractions of the tensor's sides. */
    private final float[] boxes;
    private final float[] scores;

    public FaceFinder(KernelContext context, Model model) {
        List<Port> outputs = model.getOutputs();
        if (outputs.size() != 2
                || outputs.get(1).getElementCount() != 2 * outputs.get(0).getElementCount()) {
            throw new IllegalArgumentException("the model is not UltraFace: it gives " + outputs);
        }
        this.context = context;
        this.model = model;
        Port input = model.getInputs().get(0);
        target = FrameTarget.of(input).normalize(127, 128);
        tensor = input.allocate();
        chances = new float[outputs.get(0).getElementCount()];
        boxes = new float[outputs.get(1).getElementCount()];
        scores = new float[chances.length / 2];
    }

    /** The likeliest comes first. */
    public List<Face> find(Frame frame) {
        Placement placement = frame.toTensor(context, target, tensor);
        model.run(new Object[] {tensor}, new Object[] {chances, boxes});
        for (int i = 0; i < scores.length; i++) scores[i] = chances[2 * i + 1];
        int[] kept = Ranking.nms(context, boxes, scores, MOST_OVERLAP, LEAST_SCORE, MOST_FACES);

        int[] sides = {target.getWidth(), target.getHeight()};
        List<Face> faces = new ArrayList<>();
        for (int candidate : kept) {
            float[] box = new float[4];
            for (int i = 0; i < box.length; i++) box[i] = boxes[4 * candidate + i] * sides[i % 2];
            placement.boxesToFrame(box);
            faces.add(new Face(box, scores[candidate]));
        }
        return faces;
    }
}
