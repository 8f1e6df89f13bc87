import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

// The JVM wakes twenty times a second, so its hours are seconds.
public class Hours {
  public static void main(String[] arguments) throws Exception {
    long start = System.currentTimeMillis();
    var timers = Executors.newScheduledThreadPool(4);
    for (int hours : new int[] {3, 1, 4, 2}) timers.schedule(() -> System.out.println(hours), hours, TimeUnit.SECONDS);
    timers.shutdown();
    timers.awaitTermination(1, TimeUnit.DAYS);
    var child = new ProcessBuilder("/bin/sh", "-c", "sleep 1; echo child").start();
    System.out.print(new String(child.getInputStream().readAllBytes()));
    System.out.println((System.currentTimeMillis() - start) / 1000 + " " + Runtime.getRuntime().availableProcessors());
    System.err.println(Runtime.getRuntime().maxMemory());
  }
}
