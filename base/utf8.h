/* Reading UTF-8 that may be malformed, whatever the locale. */
#ifndef AOTC_BASE_UTF8_H
#define AOTC_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    AOTC_UTF8_MOST_BYTES = 4
};

/* The length of the UTF-8 character at `at`, or 0 if it is malformed. */
static inline size_t aotc_utf8_read(const unsigned char *at, size_t left, uint32_t *out_code)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    size_t extra = (size_t)(at[0] >= 0xC0) + (at[0] >= 0xE0) + (at[0] >= 0xF0);
    if (extra >= left || at[0] >= 0xF8 || (at[0] & 0xC0) == 0x80)
        return 0;
    uint32_t code = extra ? at[0] & (0x3FU >> extra) : at[0];
    for (size_t i = 1; i <= extra; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3F);
    }
    *out_code = code;
    bool valid = code >= least[extra] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
    return valid ? extra + 1 : 0;
}

static inline bool aotc_is_utf8(const char *text)
{
    uint32_t code = 0;
    size_t left = strlen(text), size = 1;
    for (; left > 0 && size > 0; left -= size, text += size)
        size = aotc_utf8_read((const unsigned char *)text, left, &code);
    return left == 0;
}

#endif
