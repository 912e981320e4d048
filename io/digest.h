/* The SHA-256 of several files, one after another. */
#ifndef AOTC_IO_DIGEST_H
#define AOTC_IO_DIGEST_H

#include <nettle/sha2.h>

#include "io/held_file.h"

/* A copy goes on by itself. */
typedef struct aotc_digest {
    struct sha256_ctx state;
} aotc_digest;

/* "sha256:", and what sha256sum prints. */
typedef struct aotc_digest_text {
    char text[sizeof "sha256:" + 2 * (size_t)SHA256_DIGEST_SIZE];
} aotc_digest_text;

aotc_digest aotc_digest_begin(void);
/* `digest` may be NULL. */
void aotc_digest_add(aotc_digest *digest, aotc_bytes bytes);
aotc_status aotc_digest_add_file(aotc_digest *digest, const aotc_held_file *file, aotc_diag *diag);
aotc_digest_text aotc_digest_end(aotc_digest digest);

#endif
