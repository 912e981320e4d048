/* Reductions, by one thread, by a group, or by the groups of several blocks. */
#ifndef AOTC_CODEGEN_CUDA_REDUCTION_H
#define AOTC_CODEGEN_CUDA_REDUCTION_H

#include "codegen/cuda/turns.h"

/* How threads share a row. A reduction that is split has a launch of its own, which leaves each
 * part's total in scratch, and later launches join those. */
typedef struct aotc_cuda_sharing {
    const aotc_cuda_mapping *mapping;
    unsigned row, member, part; /* names of the thread's place */
    aotc_cuda_turns *kept;      /* its share of a row that is kept, or NULL */
} aotc_cuda_sharing;

/* Names all lanes of a reduction. Outside any loop, the printer's sharing applies. */
void aotc_cuda_reduce(aotc_cuda_printer *p, uint32_t id);
/* Works out this block's part of a split reduction, and stores it where `writes` names a true flag.
 */
void aotc_cuda_reduce_part(aotc_cuda_printer *p, uint32_t id, unsigned writes);
aotc_extent aotc_cuda_bytes_of_parts(const aotc_nest *nest, const aotc_cuda_mapping *mapping);

#endif
