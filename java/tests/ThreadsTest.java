package lite.tests;

import static lite.tests.Checks.fails;
import static lite.tests.Checks.floatsOf;
import static lite.tests.Checks.near;
import static lite.tests.Checks.same;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import lite.runtime.KernelContext;
import lite.runtime.Model;
import lite.runtime.PowerMode;
import lite.runtime.Ranking;
import lite.tests.Checks.Action;

final class ThreadsTest {
    private static final class Job extends FutureTask<Void> {
        private final Thread thread = new Thread(this);

        Job(Action action) {
            super(callable(action));
            thread.start();
        }

        private static Callable<Void> callable(Action action) {
            return () -> {
                action.run();
                return null;
            };
        }

        void awaitNativeRun() throws InterruptedException {
            while (!isDone()) {
                StackTraceElement[] stack = thread.getStackTrace();
                if (stack.length > 0 && stack[0].toString().contains("Native.run(")) return;
                Thread.sleep(1);
            }
        }

        void finish() throws Exception {
            try {
                get();
            } catch (ExecutionException error) {
                if (error.getCause() instanceof Error) throw (Error) error.getCause();
                throw (Exception) error.getCause();
            }
        }
    }

    /** Its run takes seconds, in short steps. */
    private static Job startSlowRun(Model model) throws InterruptedException {
        ByteBuffer x = model.getInputs().get(0).allocate();
        ByteBuffer y = model.getOutputs().get(0).allocate();
        Job job = new Job(() -> model.run(x, y));
        job.awaitNativeRun();
        Thread.sleep(50);
        return job;
    }

    static void testCancelling() throws Exception {
        try (KernelContext context = new KernelContext(PowerMode.NO_BIND, 2);
                Model model = Model.load(context, "slow.lite");
                Model quick = Model.load(context, "sums.lite")) {
            Job job = startSlowRun(model);
            model.cancel();
            fails(CancellationException.class, "cancelled", job::finish);
            quick.cancel();
            float[] y = new float[2];
            quick.run(new float[] {1, 2}, y);
            same(y, new float[] {-1, -2});
        }
    }

    static void testClosingDuringARun() throws Exception {
        KernelContext context = new KernelContext(PowerMode.NO_BIND, 2);
        Model model = Model.load(context, "slow.lite");
        Job job = startSlowRun(model);
        context.close();
        model.close();
        fails(IllegalStateException.class, "closed during a run", job::finish);
    }

    private static void requireClosed(String name, Action... actions) {
        for (Action action : actions) {
            fails(IllegalStateException.class, "the " + name + " is closed", action);
        }
    }

    static void testClosedObjects() throws IOException {
        KernelContext context = new KernelContext();
        Model model = Model.load(context, "sums.lite");
        Model other = model.newInstance();
        for (int i = 0; i < 2; i++) {
            context.close();
            model.close();
        }
        float[] y = new float[2];
        requireClosed("model", () -> model.run(y, y));
        requireClosed("model", () -> model.setShapes(new long[] {2}, null));
        requireClosed("model", () -> model.getResultShape(0));
        requireClosed("model", model::getInputs, model::getVariants, model::getMetadata);
        requireClosed("model", model::newInstance, model::reset, model::cancel);
        requireClosed("context", () -> Model.load(context, "sums.lite"));
        requireClosed("context", () -> Ranking.topK(context, y, 1));
        other.run(new float[] {1, 2}, y);
        same(y, new float[] {-1, -2});
        other.close();
    }

    private static long threadCount() {
        return new File("/proc/self/task").list().length;
    }

    static void testTheLastToCloseEndsTheThreads() throws IOException {
        long before = threadCount();
        KernelContext context = new KernelContext(PowerMode.NO_BIND, 41);
        Model model = Model.load(context, "sums.lite");
        Model other = model.newInstance();
        fails(IOException.class, "No such file", () -> Model.load(context, "absent.lite"));
        context.close();
        model.close();
        // The JVM starts and ends a few threads of its own.
        same(threadCount() > before + 30, true);
        other.close();
        same(threadCount() < before + 10, true);
    }

    private static void runUntilClosed(Model model, float[] x, float[] expected) {
        float[] y = new float[expected.length];
        fails(IllegalStateException.class, "closed", () -> {
            while (true) {
                model.run(x, y);
                near(y, expected, 1e-5f);
                model.newInstance().close();
            }
        });
    }

    static void testThreadsShareAndCloseAtAnyMoment() throws Exception {
        float[] x = floatsOf("x_8x8.bin");
        float[] y = floatsOf("y_8x8.bin");
        for (int round = 0; round < 20; round++) {
            KernelContext context = new KernelContext();
            Model shared = Model.load(context, "fixed.lite");
            Model own = shared.newInstance();
            List<Job> jobs = new ArrayList<>();
            for (Model model : Arrays.asList(shared, shared, own)) {
                jobs.add(new Job(() -> runUntilClosed(model, x, y)));
            }
            Thread.sleep(round);
            context.close();
            shared.close();
            own.close();
            for (Job job : jobs) job.finish();
        }
    }
}
