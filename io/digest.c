#include "io/digest.h"

#include <nettle/base16.h>
#include <string.h>

enum {
    PIECE_BYTES = 1 << 15
};

aotc_digest aotc_digest_begin(void)
{
    aotc_digest digest;
    sha256_init(&digest.state);
    return digest;
}

void aotc_digest_add(aotc_digest *digest, aotc_bytes bytes)
{
    if (digest && bytes.size > 0)
        sha256_update(&digest->state, bytes.size, bytes.data);
}

aotc_status aotc_digest_add_file(aotc_digest *digest, const aotc_held_file *file, aotc_diag *diag)
{
    unsigned char piece[PIECE_BYTES];
    for (uint64_t at = 0; at < file->size; at += sizeof piece) {
        size_t size = file->size - at < sizeof piece ? file->size - at : sizeof piece;
        AOTC_TRY(aotc_held_file_read(file, at, piece, size, diag));
        aotc_digest_add(digest, (aotc_bytes){piece, size});
    }
    return AOTC_OK;
}

aotc_digest_text aotc_digest_end(aotc_digest digest)
{
    uint8_t sum[SHA256_DIGEST_SIZE];
    sha256_digest(&digest.state, sizeof sum, sum);
    aotc_digest_text out = {"sha256:"};
    base16_encode_update(out.text + strlen(out.text), sizeof sum, sum);
    return out;
}
