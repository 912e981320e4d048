/* The one loop behind both convolutions and matrix products. */
#include <math.h>
#include <string.h>

#include "device.h"

enum {
    LANES = 8,
    TILE_ROWS = 4,
    TILE_COLUMNS = 2,
    CACHED_ROWS = 32
};

typedef float vector __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));

#ifdef __x86_64__
#define FOR_EACH_PROCESSOR __attribute__((target_clones("avx2", "default")))
#else
#define FOR_EACH_PROCESSOR
#endif

mock_matrix mock_new_matrix(int64_t rows, int64_t columns)
{
    int64_t pitch = (columns + LANES - 1) / LANES * LANES;
    /* With spare rows, so that the last tile needs no special case. */
    size_t bytes = (size_t)((rows + TILE_ROWS) * pitch) * sizeof(float);
    return (mock_matrix){mock_zeroed(bytes), rows, pitch};
}

void mock_round_to_tf32(mock_matrix *matrix)
{
    for (float *value = matrix->values; value < matrix->values + matrix->rows * matrix->pitch;
         value++) {
        uint32_t bits;
        memcpy(&bits, value, sizeof bits);
        bits = isfinite(*value) ? (bits + 0x1000) & ~0x1FFFU : bits;
        memcpy(value, &bits, sizeof bits);
    }
}

FOR_EACH_PROCESSOR static void multiply_tile(const mock_matrix *left, const mock_matrix *right,
                                             int64_t row, int64_t column, float *out)
{
    int64_t pitch = left->pitch;
    const float *a = left->values + row * pitch, *b = right->values + column * pitch;
    vector sums[TILE_ROWS][TILE_COLUMNS] = {0};
    for (int64_t k = 0; k < pitch; k += LANES) {
        for (int i = 0; i < TILE_ROWS; i++) {
            for (int j = 0; j < TILE_COLUMNS; j++)
                sums[i][j] +=
                    *(const vector *)(a + i * pitch + k) * *(const vector *)(b + j * pitch + k);
        }
    }
    for (int i = 0; i < TILE_ROWS && row + i < left->rows; i++) {
        for (int j = 0; j < TILE_COLUMNS && column + j < right->rows; j++) {
            vector s = sums[i][j];
            out[(row + i) * right->rows + column + j] =
                ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));
        }
    }
}

void mock_multiply(const mock_matrix *left, const mock_matrix *right, float *out)
{
    for (int64_t first = 0; first < left->rows; first += CACHED_ROWS) {
        for (int64_t column = 0; column < right->rows; column += TILE_COLUMNS) {
            for (int64_t row = first; row < first + CACHED_ROWS && row < left->rows;
                 row += TILE_ROWS)
                multiply_tile(left, right, row, column, out);
        }
    }
}
