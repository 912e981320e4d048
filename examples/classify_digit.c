/* Runs the plan of models/digits on a picture, with nothing but the runtime.
 *
 *     classify_digit digits.plan models/digits/seven.pgm
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <aotc/runtime.h>

enum {
    SIDE = 8,
    DIGITS = 10,
    DARKEST = 16
};

static bool read_number(FILE *file, long least, long most, long *out_number)
{
    char word[16], *end = NULL;
    if (fscanf(file, "%15s", word) != 1)
        return false;
    *out_number = strtol(word, &end, 10);
    return !*end && *out_number >= least && *out_number <= most;
}

/* A plain-text PGM file, whose values measure ink. */
static bool read_picture(const char *path, float pixels[SIDE * SIDE])
{
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    char magic[3];
    long number = 0;
    bool good = fscanf(file, "%2s", magic) == 1 && strcmp(magic, "P2") == 0 &&
                read_number(file, SIDE, SIDE, &number) && read_number(file, SIDE, SIDE, &number) &&
                read_number(file, DARKEST, DARKEST, &number);
    for (int i = 0; good && i < SIDE * SIDE; i++) {
        good = read_number(file, 0, DARKEST, &number);
        pixels[i] = (float)number;
    }
    fclose(file);
    return good;
}

static aotc_status classify(const char *plan_path, const float pixels[SIDE * SIDE],
                            float probabilities[DIGITS], aotc_diag *diag)
{
    const int64_t shape[] = {1, 1, SIDE, SIDE};
    aotc_plan *plan = NULL;
    aotc_instance *instance = NULL;
    aotc_status status = aotc_plan_load(plan_path, &plan, diag);
    if (status == AOTC_OK)
        status = aotc_instance_create(plan, NULL, &instance, diag);
    if (status == AOTC_OK)
        status = aotc_instance_set_input(instance, 0, AOTC_FLOAT32, 4, shape, pixels, diag);
    if (status == AOTC_OK)
        status = aotc_instance_set_output(instance, 0, probabilities, DIGITS * sizeof(float), diag);
    if (status == AOTC_OK)
        status = aotc_instance_run(instance, diag);
    aotc_instance_destroy(instance);
    aotc_plan_release(plan);
    return status;
}

static void show(const float pixels[SIDE * SIDE], const float probabilities[DIGITS])
{
    for (int i = 0; i < SIDE * SIDE; i++) {
        char shade = " .+*#"[(int)pixels[i] / 4];
        printf("%c%c%s", shade, shade, i % SIDE == SIDE - 1 ? "\n" : "");
    }
    int best = 0;
    for (int digit = 1; digit < DIGITS; digit++) {
        if (probabilities[digit] > probabilities[best])
            best = digit;
    }
    printf("The digit is %d, with probability %.4f.\n", best, probabilities[best]);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: classify_digit PLAN PICTURE.pgm\n", stderr);
        return 2;
    }
    float pixels[SIDE * SIDE], probabilities[DIGITS] = {0};
    if (!read_picture(argv[2], pixels)) {
        fprintf(stderr, "cannot read %s as a plain PGM file of %d by %d values from 0 to %d\n",
                argv[2], SIDE, SIDE, DARKEST);
        return 1;
    }
    aotc_diag diag;
    if (classify(argv[1], pixels, probabilities, &diag) != AOTC_OK) {
        fprintf(stderr, "%s\n", diag.message);
        return 1;
    }
    show(pixels, probabilities);
    return 0;
}
