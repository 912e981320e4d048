#include "io/npy.h"

#include "io/sniff.h"

aotc_status aotc_npy_parse(aotc_bytes bytes, aotc_arena *arena, aotc_tensor *out_tensor,
                           const char **out_type_name, aotc_diag *diag)
{
    aotc_content content = aotc_sniff(bytes);
    if (content != AOTC_CONTENT_NPY)
        return aotc_wrong_content(content, "an array from numpy.save()", diag);
    return aotc_npy_decode(bytes, arena, out_tensor, out_type_name, diag);
}
