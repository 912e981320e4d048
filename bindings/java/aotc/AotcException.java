package aotc;

import java.nio.charset.StandardCharsets;

/** A failure that the runtime reported. */
public final class AotcException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** The kind of a failure, in the order of aotc/types.h. */
    public enum Status {
        ARGUMENT, MEMORY, IO, FORMAT, MODEL, UNSUPPORTED, LIMIT, LIBRARY, MISMATCH, INTERNAL
    }

    private final Status status;

    /** Called by the native library. */
    private AotcException(int code, byte[] message) {
        super(new String(message, StandardCharsets.UTF_8));
        Status[] known = Status.values();
        status = code <= known.length ? known[code - 1] : Status.INTERNAL;
    }

    public Status status() {
        return status;
    }
}
