/* The checksum in a plan's header. It finds damage, not malice. */
#ifndef AOTC_RUNTIME_CHECKSUM_H
#define AOTC_RUNTIME_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* A change within any one group of eight bytes always changes the result. */
uint64_t aotc_checksum(const void *bytes, size_t size);

#endif
