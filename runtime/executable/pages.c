#include "runtime/executable/pages.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

aotc_status aotc_pages_for_code(const void *code, size_t size, aotc_pages *out_pages,
                                aotc_diag *diag)
{
    AOTC_TRY(aotc_pages_reserve(size, out_pages, diag));
    memcpy(out_pages->start, code, size);
    __builtin___clear_cache((char *)out_pages->start, (char *)out_pages->start + size);
    if (mprotect(out_pages->start, out_pages->size, PROT_READ | PROT_EXEC) == 0)
        return AOTC_OK;
    int error = errno;
    aotc_pages_release(out_pages);
    aotc_diag_set(diag, "the system refuses to make the plan's code executable");
    aotc_diag_append_error(diag, error);
    if (error == ENOMEM)
        return AOTC_ERR_MEMORY;
    aotc_diag_append(
        diag, "; 'aotc emit' gives the plan as object code to link, which needs no such right");
    return AOTC_ERR_UNSUPPORTED;
}
