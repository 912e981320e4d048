package aotc;

/** The type of a tensor's elements, in the order of aotc/types.h. */
public enum DataType {
    FLOAT32(4), FLOAT64(8), FLOAT16(2), UINT8(1), INT32(4), INT8(1), INT64(8), BOOL(1);

    private final int bytes;

    DataType(int bytes) {
        this.bytes = bytes;
    }

    /** The size of one element. */
    public int bytes() {
        return bytes;
    }
}
