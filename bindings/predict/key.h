/* The name of a plan: a SHA-256 digest of all that decides it. Making one needs no compiler. */
#ifndef AOTC_PREDICT_KEY_H
#define AOTC_PREDICT_KEY_H

#include <nettle/sha2.h>

#include "base/file.h"

typedef struct aotc_key {
    uint8_t bytes[SHA256_DIGEST_SIZE];
} aotc_key;

/* It may be copied, to go on from one start in several ways. */
typedef struct sha256_ctx aotc_key_maker;

/* Starts with a digest of aotc's sources, so that no other release's plan is ever taken. */
void aotc_key_begin(aotc_key_maker *maker);
void aotc_key_add(aotc_key_maker *maker, aotc_bytes part);
void aotc_key_add_text(aotc_key_maker *maker, const char *text);
/* Which of the compiler's levels of processor this machine has. */
void aotc_key_add_processor(aotc_key_maker *maker);
aotc_key aotc_key_finish(aotc_key_maker *maker);

#endif
