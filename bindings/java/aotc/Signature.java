package aotc;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** The name, type and shape of an input or an output. */
public final class Signature {
    private final String name;
    private final DataType type;
    private final long[] shape;

    Signature(long address) {
        name = new String(Native.signatureName(address), StandardCharsets.UTF_8);
        type = DataType.values()[Native.signatureType(address)];
        shape = Native.signatureShape(address);
    }

    public String name() {
        return name;
    }

    public DataType type() {
        return type;
    }

    public long[] shape() {
        return shape.clone();
    }

    @Override
    public String toString() {
        return name + ": " + type + Arrays.toString(shape);
    }
}
