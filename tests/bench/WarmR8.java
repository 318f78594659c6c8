import com.android.tools.r8.R8;
import com.android.tools.r8.R8Command;
import com.android.tools.r8.origin.Origin;

/** Runs R8 many times in one JVM, as a Gradle daemon does, and prints each run's milliseconds. */
public class WarmR8 {
    static final int MOST_RUNS = 10;
    static final double MOST_NANOSECONDS = 180e9;

    public static void main(String[] arguments) throws Exception {
        long first = System.nanoTime();
        for (int run = 0; run < MOST_RUNS && System.nanoTime() - first < MOST_NANOSECONDS; run++) {
            long start = System.nanoTime();
            R8.run(R8Command.parse(arguments, Origin.root()).build());
            System.out.println("ms " + (System.nanoTime() - start) / 1e6);
        }
    }
}
