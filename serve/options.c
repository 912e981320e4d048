#include "serve/options.h"

aotc_serve_options aotc_serve_defaults(void)
{
    return (aotc_serve_options){
        .host = "127.0.0.1",
        .port = 8080,
        .instance = {.size = sizeof(aotc_instance_options)},
        .limits = {.body_bytes = 64 * AOTC_MEBIBYTE,
                   .output_bytes = 256 * AOTC_MEBIBYTE,
                   .pixels = 64000000,
                   .queue = 256,
                   .connections = 1000,
                   .seconds = 30},
    };
}

void aotc_serve_say(const aotc_serve_options *options, const char *format, ...)
{
    aotc_diag line = {""};
    va_list args;
    va_start(args, format);
    aotc_diag_vappend(&line, format, args);
    va_end(args);
    if (options->log.write)
        options->log.write(options->log.context, line.message);
}
