/* What the threads of a warp do together. */
#include <string.h>

#include "device.h"
#include "hooks.h"

typedef struct shuffle {
    unsigned long long offered, received;
    int flip;
} shuffle;

static void exchange(void *const *lanes)
{
    for (int lane = 0; lane < MOCK_WARP; lane++) {
        shuffle *own = lanes[lane];
        own->received = ((const shuffle *)lanes[lane ^ own->flip])->offered;
    }
}

unsigned long long mock_shuffle(int line, unsigned mask, unsigned long long bits, int flip)
{
    if (mask != UINT32_MAX || flip < 0 || flip >= MOCK_WARP)
        mock_fault("%s shuffles with a thread outside its warp", mock_running());
    shuffle own = {.offered = bits, .flip = flip};
    mock_meet_warp(line, exchange, &own);
    return own.received;
}

static void count_votes(void *const *lanes)
{
    unsigned votes = 0;
    for (int lane = 0; lane < MOCK_WARP; lane++)
        votes |= *(const unsigned *)lanes[lane] << lane;
    for (int lane = 0; lane < MOCK_WARP; lane++)
        *(unsigned *)lanes[lane] = votes;
}

unsigned mock_ballot(int line, unsigned mask, bool holds)
{
    if (mask != UINT32_MAX)
        mock_fault("%s takes the votes of only part of a warp", mock_running());
    unsigned votes = holds;
    mock_meet_warp(line, count_votes, &votes);
    return votes;
}

typedef struct matrix_load {
    const uint32_t *row;
    mock_words received;
} matrix_load;

static void deal_rows(void *const *lanes)
{
    for (int lane = 0; lane < MOCK_WARP; lane++) {
        for (int matrix = 0; matrix < 4; matrix++)
            ((matrix_load *)lanes[lane])->received.words[matrix] =
                ((const matrix_load *)lanes[8 * matrix + lane / 4])->row[lane % 4];
    }
}

static void deal_columns(void *const *lanes)
{
    for (int lane = 0; lane < MOCK_WARP; lane++) {
        uint16_t halves[8];
        for (int i = 0; i < 8; i++) {
            const matrix_load *holder = lanes[i / 2 * 8 + lane % 4 * 2 + i % 2];
            memcpy(&halves[i], (const uint16_t *)holder->row + lane / 4, sizeof *halves);
        }
        memcpy(&((matrix_load *)lanes[lane])->received, halves, sizeof halves);
    }
}

static mock_words load_and_deal(const void *shared_row, void (*deal)(void *const *lanes))
{
    if ((uintptr_t)shared_row % sizeof(mock_words) != 0)
        mock_misaligned();
    mock_read16(shared_row);
    matrix_load own = {.row = shared_row};
    mock_meet_warp(0, deal, &own);
    return own.received;
}

mock_words load_matrices(const void *shared_row)
{
    return load_and_deal(shared_row, deal_rows);
}

mock_words load_transposed_matrices(const void *shared_row)
{
    return load_and_deal(shared_row, deal_columns);
}

typedef struct fragments {
    char type;
    mock_floats sums;
    mock_words left;
    uint32_t right[2];
} fragments;

/* A word holds two numbers, or one and a zero. */
static void unpack(char type, uint32_t word, float *out_pair)
{
    if (type == 'h') {
        out_pair[0] = half_to_float((unsigned short)word);
        out_pair[1] = half_to_float((unsigned short)(word >> 16));
        return;
    }
    uint32_t bits[2] = {type == 'b' ? word << 16 : word & ~0x1FFFU,
                        type == 'b' ? word & 0xFFFF0000 : 0};
    memcpy(out_pair, bits, sizeof bits);
}

static void multiply_fragments(void *const *lanes)
{
    enum {
        DEPTH = 16
    };
    float left[16][DEPTH], right[8][DEPTH];
    for (int lane = 0; lane < MOCK_WARP; lane++) {
        const fragments *own = lanes[lane];
        int row = lane / 4, at = lane % 4 * 2;
        for (int i = 0; i < 4; i++)
            unpack(own->type, own->left.words[i], &left[row + i % 2 * 8][at + i / 2 * 8]);
        for (int i = 0; i < 2; i++)
            unpack(own->type, own->right[i], &right[row][at + i * 8]);
    }
    for (int lane = 0; lane < MOCK_WARP; lane++) {
        float *sums = ((fragments *)lanes[lane])->sums.values;
        for (int k = 0; k < DEPTH; k++) {
            for (int i = 0; i < 4; i++)
                sums[i] += left[lane / 4 + i / 2 * 8][k] * right[lane % 4 * 2 + i % 2][k];
        }
    }
}

mock_floats mock_multiply_add(char type, mock_floats sums, mock_words left, uint32_t near,
                              uint32_t far)
{
    fragments own = {type, sums, left, {near, far}};
    mock_meet_warp(0, multiply_fragments, &own);
    return own.sums;
}
