#include "io/conversion.h"

#include <inttypes.h>

#include "base/number.h"

/* Copies one element, and says whether it came through as it should. */
static bool convert_element(const aotc_tensor *from, aotc_dtype dtype, void *to, int64_t at)
{
    if (!aotc_dtype_is_float(from->dtype)) {
        int64_t integer = aotc_element_as_int(from->dtype, from->data, at);
        aotc_element_set_int(dtype, to, at, integer);
        return aotc_element_as_int(dtype, to, at) == integer;
    }
    double real = aotc_element_as_double(from->dtype, from->data, at);
    aotc_element_set_double(dtype, to, at, real);
    return aotc_dtype_is_float(dtype) || aotc_element_as_double(dtype, to, at) == real;
}

aotc_status aotc_tensor_convert(const aotc_tensor *tensor, aotc_dtype dtype, aotc_arena *arena,
                                aotc_tensor *out_tensor, aotc_diag *diag)
{
    aotc_tensor from = *tensor;
    *out_tensor = from;
    if (from.dtype == dtype)
        return AOTC_OK;
    int64_t count = aotc_shape_size(&from.shape);
    void *converted = aotc_arena_zeroed(arena, (size_t)count, aotc_dtype_size(dtype));
    if (!converted)
        return aotc_out_of_memory(diag);
    for (int64_t i = 0; i < count; i++) {
        if (convert_element(&from, dtype, converted, i))
            continue;
        aotc_diag_set(diag, "element %" PRId64 " of this %s array is ", i,
                      aotc_dtype_name(from.dtype));
        if (aotc_dtype_is_float(from.dtype)) {
            double real = aotc_element_as_double(from.dtype, from.data, i);
            aotc_diag_append(diag, "%s", aotc_format_double(real).text);
        } else {
            aotc_diag_append(diag, "%" PRId64, aotc_element_as_int(from.dtype, from.data, i));
        }
        aotc_diag_append(diag, ", which %s cannot hold. ", aotc_dtype_name(dtype));
        /* Converting would make one id of several. */
        if (aotc_dtype_is_float(from.dtype))
            aotc_diag_append(diag, "Save the array as %s", aotc_dtype_name(dtype));
        else
            aotc_diag_append(
                diag, "To keep it, compile the model for that type, as in --shape NAME=DIMS:%s",
                aotc_dtype_name(from.dtype));
        return AOTC_ERR_ARGUMENT;
    }
    *out_tensor = (aotc_tensor){dtype, from.shape, converted};
    return AOTC_OK;
}
