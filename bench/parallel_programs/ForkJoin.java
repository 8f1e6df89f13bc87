import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinTask;

/** Usage: ForkJoin REGIONS STEPS [uneven]. The work of shape.h, as tasks of a ForkJoinPool. */
public final class ForkJoin {
  private static final int THREADS = Runtime.getRuntime().availableProcessors();

  private static long multiply(int steps) {
    long value = 3;
    for (int step = 0; step < steps; ++step) value = value * value + 1;
    return value;
  }

  private static void runRegions(int regions, int steps, boolean uneven) {
    for (int region = 0; region < regions; ++region) {
      List<ForkJoinTask<Long>> tasks = new ArrayList<>();
      for (int thread = 0; thread < THREADS; ++thread) {
        int share = uneven && region % THREADS != thread ? steps / 4 : steps;
        tasks.add(ForkJoinTask.adapt(() -> multiply(share)));
      }
      ForkJoinTask.invokeAll(tasks);
    }
  }

  public static void main(String[] words) {
    int regions = Integer.parseInt(words[0]);
    int steps = Integer.parseInt(words[1]);
    Runnable pass = () -> runRegions(regions, steps, words.length > 2);
    ForkJoinPool pool = new ForkJoinPool(THREADS);
    // The first pass starts the threads and has the code compiled.
    pool.invoke(ForkJoinTask.adapt(pass));
    long start = System.nanoTime();
    pool.invoke(ForkJoinTask.adapt(pass));
    System.out.println("seconds=" + (System.nanoTime() - start) / 1e9);
  }
}
