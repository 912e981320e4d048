package aotc;

import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

/**
 * Records the runs of the instances that it is set on, and your own tasks, counters and markers,
 * which are grouped in named domains. Any thread may make any call at any time. One that is out of
 * turn, such as stopping twice, throws {@link AotcException} and changes nothing.
 */
public final class Profiler implements AutoCloseable {
    private static final int TABLES = 1; // as in aotc_report
    private static final int JSON = 2;

    final Handle handle;

    /** A stopped profiler, whose recording takes at most 16 MiB. */
    public Profiler() {
        this(0);
    }

    public Profiler(long memoryBytes) {
        long address = Native.createProfiler(memoryBytes);
        handle = new Handle("profiler", address, Native::releaseProfiler);
    }

    /** Begins a new recording, or goes on with one that was paused. */
    public void start() {
        handle.use(Native::start);
    }

    public void pause() {
        handle.use(Native::pause);
    }

    public void stop() {
        handle.use(Native::stop);
    }

    public void beginTask(String domain, String name) {
        handle.use(profiler -> Native.beginTask(profiler, Native.text(domain), Native.text(name)));
    }

    public void endTask(String domain, String name) {
        handle.use(profiler -> Native.endTask(profiler, Native.text(domain), Native.text(name)));
    }

    public void setCounter(String domain, String name, long value) {
        handle.use(
            profiler -> Native.setCounter(profiler, Native.text(domain), Native.text(name), value));
    }

    public void addToCounter(String domain, String name, long amount) {
        handle.use(profiler ->
            Native.addToCounter(profiler, Native.text(domain), Native.text(name), amount));
    }

    /** Records an instant. */
    public void mark(String domain, String name) {
        handle.use(profiler -> Native.mark(profiler, Native.text(domain), Native.text(name)));
    }

    /** How many events the trace lacks for want of memory. */
    public long dropped() {
        return handle.call(Native::dropped);
    }

    /** Writes what has been recorded so far as a Chrome trace, which Perfetto opens. */
    public void dump(Path file) {
        handle.use(profiler -> Native.dump(profiler, Native.path(file)));
    }

    /** Times by layer, by operator and by task, for people. */
    public String tables() {
        return report(TABLES);
    }

    /** The same as JSON. */
    public String statistics() {
        return report(JSON);
    }

    @Override
    public void close() {
        handle.close();
    }

    private String report(int kind) {
        byte[] text = handle.call(profiler -> Native.report(profiler, kind));
        return new String(text, StandardCharsets.UTF_8);
    }
}
