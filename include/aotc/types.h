/* Statuses, messages and element types, common to every aotc interface. */
#ifndef AOTC_TYPES_H
#define AOTC_TYPES_H

#if defined(__GNUC__)
#define AOTC_API __attribute__((visibility("default")))
#define AOTC_MUST_USE __attribute__((warn_unused_result))
#else
#define AOTC_API
#define AOTC_MUST_USE
#endif

/* Later releases may add statuses; they never renumber these. */
typedef enum aotc_status {
    AOTC_OK = 0,
    AOTC_ERR_ARGUMENT = 1,    /* the caller passed something that does not fit */
    AOTC_ERR_MEMORY = 2,      /* memory or a thread could not be had */
    AOTC_ERR_IO = 3,          /* a file could not be read or written */
    AOTC_ERR_FORMAT = 4,      /* a file is damaged, or is not what it should be */
    AOTC_ERR_MODEL = 5,       /* a model contradicts itself, its weights or its inputs */
    AOTC_ERR_UNSUPPORTED = 6, /* valid, but beyond this release or this machine */
    AOTC_ERR_LIMIT = 7,       /* past a documented limit */
    AOTC_ERR_LIBRARY = 8,     /* a library is missing, or one of its calls failed */
    AOTC_ERR_MISMATCH = 9,    /* compiled and interpreted results differ */
    AOTC_ERR_INTERNAL = 10    /* a fault in aotc itself */
} aotc_status;

/* Says why a call failed. The caller owns it, and may pass NULL instead. Its size is fixed. */
typedef struct aotc_diag {
    char message[4096];
} aotc_diag;

/* Numbered as in MXNet's files. */
typedef enum aotc_dtype {
    AOTC_FLOAT32 = 0,
    AOTC_FLOAT64 = 1,
    AOTC_FLOAT16 = 2,
    AOTC_UINT8 = 3,
    AOTC_INT32 = 4,
    AOTC_INT8 = 5,
    AOTC_INT64 = 6,
    AOTC_BOOL = 7 /* one byte, 0 or 1 */
} aotc_dtype;

#endif
