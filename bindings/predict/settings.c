#include "bindings/predict/settings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/concurrency.h"
#include "base/number.h"
#include "base/words.h"

enum {
    DEFAULT_CACHE_MEBIBYTES = 2048
};

/* These change neither a plan's inputs and outputs, nor name a file that a key would miss. */
#define ALLOWED_FLAGS                                                                              \
    "--cpu --standalone --vector-lanes --no-winograd --prefer-library --arch --precision "         \
    "--tf32 --streams -O0"

/* A set-user-ID program's caller must not choose the code that it runs. */
static const char *variable(const char *name)
{
    const char *text = secure_getenv(name);
    return text && *text ? text : NULL;
}

static aotc_status split(const char *name, const char *separators, aotc_arena *arena,
                         aotc_texts *texts, aotc_diag *diag)
{
    for (const char *text = variable(name); text && *(text += strspn(text, separators));) {
        int length = (int)strcspn(text, separators);
        const char *word = aotc_arena_format(arena, "%.*s", length, text);
        if (!word || !aotc_list_push(arena, texts, word))
            return aotc_out_of_memory(diag);
        text += length;
    }
    return AOTC_OK;
}

static aotc_status read_flags(aotc_arena *arena, aotc_predict_settings *settings, aotc_diag *diag)
{
    AOTC_TRY(split("AOTC_PREDICT_FLAGS", " \t\n=", arena, &settings->flags, diag));
    for (size_t i = 0; i < settings->flags.count; i++) {
        const char *word = settings->flags.items[i];
        if (word[0] == '-' && !aotc_has_word(ALLOWED_FLAGS, word))
            return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                             "AOTC_PREDICT_FLAGS has %s, but takes only " ALLOWED_FLAGS, word);
        if (i > 0 && strcmp(settings->flags.items[i - 1], "--cpu") == 0)
            settings->names_processor = !strstr(word, "native");
    }
    return AOTC_OK;
}

/* Absolute, because a server may change its folder before it reshapes a handle. */
static const char *folder_path(const char *start, const char *rest, aotc_arena *arena)
{
    char *current = start[0] == '/' ? NULL : getcwd(NULL, 0);
    const char *path = current ? aotc_arena_format(arena, "%s/%s%s", current, start, rest)
                               : aotc_arena_format(arena, "%s%s", start, rest);
    free(current);
    return path;
}

static aotc_status read_cache(aotc_arena *arena, aotc_predict_settings *settings, aotc_diag *diag)
{
    const char *text = variable("AOTC_PREDICT_CACHE_MB");
    int64_t mebibytes = DEFAULT_CACHE_MEBIBYTES;
    if (text && (!aotc_parse_int(&text, &mebibytes) || *text || mebibytes < 0 ||
                 mebibytes > INT64_MAX >> 20))
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "AOTC_PREDICT_CACHE_MB must be a whole number of mebibytes");
    settings->cache_bytes = (uint64_t)mebibytes << 20;

    static const struct {
        const char *variable, *rest;
    } places[] = {{"AOTC_PREDICT_CACHE", ""},
                  {"XDG_CACHE_HOME", "/aotc/plans"},
                  {"HOME", "/.cache/aotc/plans"}};
    for (size_t i = 0; i < AOTC_COUNT(places); i++) {
        const char *start = variable(places[i].variable);
        if (!start)
            continue;
        settings->names_cache_folder = i == 0;
        settings->cache_folder = folder_path(start, places[i].rest, arena);
        return settings->cache_folder ? AOTC_OK : aotc_out_of_memory(diag);
    }
    return AOTC_OK;
}

static aotc_status read_mapping(aotc_predict_settings *settings, aotc_diag *diag)
{
    const char *text = variable("AOTC_PREDICT_MAPPED");
    settings->maps_plans = text && strcmp(text, "1") == 0;
    if (text && !settings->maps_plans && strcmp(text, "0") != 0)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "AOTC_PREDICT_MAPPED must be 0 or 1");
    return AOTC_OK;
}

/* MXNet's deployments are sized with this. Other libraries read it too, so it is never refused. */
static uint32_t read_threads(void)
{
    const char *text = variable("OMP_NUM_THREADS");
    int64_t threads = 0;
    if (!text || !aotc_parse_int(&text, &threads) || threads < 0)
        return 0;
    return threads < AOTC_MAX_THREADS ? (uint32_t)threads : AOTC_MAX_THREADS;
}

aotc_status aotc_predict_settings_read(aotc_arena *arena, aotc_predict_settings *out_settings,
                                       aotc_diag *diag)
{
    *out_settings = (aotc_predict_settings){.threads = read_threads()};
    AOTC_TRY(read_flags(arena, out_settings, diag));
    AOTC_TRY(split("AOTC_PREDICT_PLUGINS", ":", arena, &out_settings->plugins, diag));
    AOTC_TRY(read_mapping(out_settings, diag));
    return read_cache(arena, out_settings, diag);
}
