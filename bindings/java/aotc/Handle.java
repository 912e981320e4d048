package aotc;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/** Owns a native object, and destroys it once it is closed or collected and no call is using it. */
final class Handle {
    private static final Cleaner CLEANER = Cleaner.create();

    private final String noun;
    private final State state;
    private final Cleaner.Cleanable cleanable;

    /** {@code destructor} must not refer to this handle's owner, which would never be collected. */
    Handle(String noun, long address, LongConsumer destructor) {
        this.noun = noun;
        state = new State(address, destructor);
        cleanable = CLEANER.register(this, state::close);
    }

    <T> T call(LongFunction<T> action) {
        if (!state.enter()) {
            throw new IllegalStateException("the " + noun + " is closed");
        }
        try {
            return action.apply(state.address);
        } finally {
            state.leave();
            Reference.reachabilityFence(this);
        }
    }

    void use(LongConsumer action) {
        call(address -> {
            action.accept(address);
            return null;
        });
    }

    void close() {
        cleanable.clean();
    }

    private static final class State {
        final long address;
        private final LongConsumer destructor;
        private int users = 1; // the calls in progress, and the owner until it closes
        private boolean closed;

        State(long address, LongConsumer destructor) {
            this.address = address;
            this.destructor = destructor;
        }

        synchronized boolean enter() {
            if (!closed) {
                users++;
            }
            return !closed;
        }

        synchronized void leave() {
            if (--users == 0) {
                destructor.accept(address);
            }
        }

        synchronized void close() {
            closed = true;
            leave();
        }
    }
}
