#include "frontend/sniff.h"

#include <string.h>

#include "runtime/plan_format.h"

enum {
    MAX_TEXT_MEBIBYTES = 256,
    SNIFFED_BYTES = 4096
};

typedef struct signature {
    aotc_content content;
    const char *bytes;
    size_t size, offset;
} signature;

#define BYTES(literal) literal, sizeof(literal) - 1

static const signature signatures[] = {
    {AOTC_CONTENT_PARAMS, BYTES("\x12\x01\0\0\0\0\0\0")},
    {AOTC_CONTENT_NPY, BYTES("\x93NUMPY")},
    {AOTC_CONTENT_ZIP, BYTES("PK\3\4")},
    {AOTC_CONTENT_ZIP, BYTES("PK\5\6")},
    {AOTC_CONTENT_GZIP, BYTES("\x1F\x8B")},
    {AOTC_CONTENT_LFS_POINTER, BYTES("version https://git-lfs")},
    {AOTC_CONTENT_ANNEX_POINTER, BYTES("/annex/objects/")},
    {AOTC_CONTENT_PICKLE, BYTES("\x80")},
    {AOTC_CONTENT_HDF5, BYTES("\x89HDF")},
    {AOTC_CONTENT_PLAN, BYTES(AOTC_PLAN_MAGIC)},
    {AOTC_CONTENT_TAR, BYTES("ustar\0"), 257},
    {AOTC_CONTENT_TAR, BYTES("ustar  \0"), 257},
};

static const struct {
    const char *what, *advice;
} explanations[] = {
    [AOTC_CONTENT_UNKNOWN] = {"a file of an unknown kind", "Check the path and the download"},
    [AOTC_CONTENT_EMPTY] = {"an empty file", "Download or copy it again"},
    [AOTC_CONTENT_JSON] = {"JSON text", "Check the path"},
    [AOTC_CONTENT_PARAMS] = {"a parameter file", "Give the model's PREFIX-symbol.json first, and "
                                                 "its weights with --params"},
    [AOTC_CONTENT_NPY] = {"a NumPy array", "Check the path"},
    [AOTC_CONTENT_ZIP] = {"a zip or .npz archive", "Unpack it, and give the file inside"},
    [AOTC_CONTENT_GZIP] = {"a gzip file", "Unpack it first"},
    [AOTC_CONTENT_TAR] = {"a tar archive", "Unpack it, and give the file inside"},
    [AOTC_CONTENT_LFS_POINTER] = {"a Git LFS pointer",
                                  "Run `git lfs pull` in its repository to get the real file"},
    [AOTC_CONTENT_ANNEX_POINTER] = {"a git-annex pointer",
                                    "Run `git annex get` in its repository to get the real file"},
    [AOTC_CONTENT_WEB_PAGE] = {"an HTML or XML page", "The download saved a web page; fetch the "
                                                      "file again from its raw or direct link"},
    [AOTC_CONTENT_PICKLE] = {"a Python pickle", "It may belong to another framework"},
    [AOTC_CONTENT_HDF5] = {"an HDF5 file", "It may belong to another framework"},
    [AOTC_CONTENT_PLAN] = {"a compiled plan", "Use it with `aotc run`"},
};

aotc_content aotc_sniff(aotc_bytes bytes)
{
    const char *text = bytes.data;
    for (size_t i = 0; i < AOTC_COUNT(signatures); i++) {
        const signature *s = &signatures[i];
        if (bytes.size >= s->offset + s->size && memcmp(text + s->offset, s->bytes, s->size) == 0)
            return s->content;
    }
    /* Byte-order marks and the zeros of UTF-16 are skipped with the spaces. */
    static const char skipped[] = " \t\r\n\xEF\xBB\xBF\xFF\xFE";
    size_t at = 0;
    while (at < bytes.size && memchr(skipped, text[at], sizeof skipped))
        at++;
    if (at == bytes.size)
        return AOTC_CONTENT_EMPTY;
    if (text[at] == '<')
        return AOTC_CONTENT_WEB_PAGE;
    return text[at] == '{' || text[at] == '[' ? AOTC_CONTENT_JSON : AOTC_CONTENT_UNKNOWN;
}

void aotc_explain_content(aotc_content content, const char *wanted, aotc_diag *diag)
{
    aotc_diag_set(diag, "this is %s, not %s. %s", explanations[content].what, wanted,
                  explanations[content].advice);
}

aotc_status aotc_check_file_size(aotc_bytes start, size_t size, aotc_diag *diag)
{
    if (size <= (size_t)MAX_TEXT_MEBIBYTES << 20)
        return AOTC_OK;
    start.size = start.size < SNIFFED_BYTES ? start.size : SNIFFED_BYTES;
    aotc_content content = aotc_sniff(start);
    switch (content) {
    case AOTC_CONTENT_PARAMS:
    case AOTC_CONTENT_NPY:
    case AOTC_CONTENT_ZIP:
    case AOTC_CONTENT_GZIP:
    case AOTC_CONTENT_TAR: return AOTC_OK;
    case AOTC_CONTENT_JSON:
    case AOTC_CONTENT_EMPTY:
        return aotc_fail(diag, AOTC_ERR_LIMIT,
                         "it has over %d MiB, the limit for all but weights and archives",
                         MAX_TEXT_MEBIBYTES);
    default: return aotc_wrong_content(content, "a part of an MXNet model", diag);
    }
}
