/* One kernel, while its source is printed. */
#ifndef AOTC_CODEGEN_CUDA_KERNEL_H
#define AOTC_CODEGEN_CUDA_KERNEL_H

#include <stdio.h>

#include "codegen/nest.h"

/* The open extents that a step's kernels get, as their last parameters eN. */
typedef AOTC_LIST(aotc_extent) aotc_cuda_extents;

typedef struct aotc_cuda_kernel {
    const aotc_site *site;
    /* The value behind each parameter pN before `output`. That of one which the kernel does not
     * read, or reads as bytes, may be AOTC_NONE. All are aligned to AOTC_CUDA_OPERAND_ALIGNMENT. */
    const aotc_value_id *inputs;
    size_t input_count;
    aotc_value_id passed_round; /* one of them that is passed by value, or 0 */
    bool output_is_aligned;
    bool follows_library; /* so that its last parameter is `products` */
    aotc_dtype products_dtype;
    aotc_cuda_extents *extents; /* which aotc_cuda_add_launch() provides */

    /* Whatever prints the statements to `out` sets the rest. */
    FILE *out;
    const char *header;          /* that they need, if any: a file of device/ */
    const char *further_outputs; /* the parameters after `output`, each with a comma first */
    aotc_extent blocks;          /* 0 at a size where there is nothing to do */
    int threads;
    int resident_blocks; /* that must fit a multiprocessor's registers, if not 0 */
    uint32_t shared_bytes;
    aotc_extent scratch_bytes; /* if not 0, it has the parameters `scratch` and `tickets` */
} aotc_cuda_kernel;

/* Prints a kernel's statements. They call await_earlier_kernels() before they touch anything but
 * constants. A failure stays in the graph's status. */
typedef void aotc_cuda_print(aotc_cuda_kernel *kernel, const void *context);

/* An extent in the kernel's source: its digits or, if it is open, a parameter. That is an int if
 * its bounds allow. The macro's text lasts to the end of the full expression. */
aotc_extent_text aotc_cuda_name_extent(const aotc_cuda_kernel *kernel, aotc_extent extent);
#define AOTC_CUDA_EXTENT(kernel, extent) (aotc_cuda_name_extent(kernel, AOTC_EXTENT(extent)).text)

#endif
