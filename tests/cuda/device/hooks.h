/* What kernels call, by way of prelude.hpp. */
#ifndef AOTC_TESTS_CUDA_HOOKS_H
#define AOTC_TESTS_CUDA_HOOKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct mock_words {
    uint32_t words[4];
} mock_words;

typedef struct mock_floats {
    float values[4];
} mock_floats;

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
bool mock_barrier_or(int line, bool holds);
int atomicAdd(int *shared, int amount); /* only in dynamic shared memory */
void mock_start_copy(void *shared, const void *from, bool wanted);
void mock_end_group_of_copies(void);
void mock_await_copies(int pending);
bool is_last_block(unsigned *ticket, unsigned blocks);
void mock_load_from_other_block(void *to, const void *from, size_t bytes);
void await_earlier_kernels(void);
char *dynamic_shared(void);

/* warps.c */
unsigned long long mock_shuffle(int line, unsigned mask, unsigned long long bits, int flip);
unsigned mock_ballot(int line, unsigned mask, bool holds);
mock_words load_matrices(const void *shared_row);
mock_words load_transposed_matrices(const void *shared_row);
/* The factors' type is 'h' for float16, 'b' for bfloat16 or 't' for TensorFloat-32. */
mock_floats mock_multiply_add(char type, mock_floats sums, mock_words left, uint32_t near,
                              uint32_t far);

/* numbers.c */
unsigned short float_to_bfloat16(float value);
uint32_t round_to_tensor_float32(uint32_t bits);
float half_to_float(unsigned short bits);
unsigned short float_to_half(float value);

#endif
