#include "base/status.h"

#include <stdio.h>
#include <string.h>

void aotc_diag_vappend(aotc_diag *diag, const char *format, va_list args)
{
    if (!diag)
        return;
    size_t used = strlen(diag->message);
    size_t room = sizeof diag->message - used;
    int wanted = vsnprintf(diag->message + used, room, format, args);
    if (wanted > 0 && (size_t)wanted >= room)
        memcpy(diag->message + sizeof diag->message - sizeof "...", "...", sizeof "...");
}

void aotc_diag_append(aotc_diag *diag, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    aotc_diag_vappend(diag, format, args);
    va_end(args);
}

void aotc_diag_set(aotc_diag *diag, const char *format, ...)
{
    if (!diag)
        return;
    diag->message[0] = '\0';
    va_list args;
    va_start(args, format);
    aotc_diag_vappend(diag, format, args);
    va_end(args);
}

void aotc_diag_prefix(aotc_diag *diag, const char *format, ...)
{
    if (!diag)
        return;
    aotc_diag cause = *diag;
    diag->message[0] = '\0';
    va_list args;
    va_start(args, format);
    aotc_diag_vappend(diag, format, args);
    va_end(args);
    aotc_diag_append(diag, ": %s", cause.message);
}
