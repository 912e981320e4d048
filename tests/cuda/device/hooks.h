/* What kernels call, by way of prelude.hpp. */
#ifndef AOTC_TESTS_CUDA_HOOKS_H
#define AOTC_TESTS_CUDA_HOOKS_H

#include <stddef.h>

#define MOCK_ACCESS_SIZES(X) X(1) X(2) X(4) X(8) X(16)
#define MOCK_DECLARE_HOOKS(bytes)                                                                  \
    void mock_read##bytes(const char *address);                                                    \
    void mock_write##bytes(const char *address);

MOCK_ACCESS_SIZES(MOCK_DECLARE_HOOKS)
void mock_read_range(const char *address, size_t bytes);
void mock_write_range(const char *address, size_t bytes);
void mock_start_module(void);
void mock_misaligned(void);
unsigned mock_thread(void);
unsigned mock_block(void);
void mock_barrier(int line);
unsigned long long mock_shuffle(int line, unsigned mask, unsigned long long bits, int flip);
float half_to_float(unsigned short bits);
unsigned short float_to_half(float value);

#endif
