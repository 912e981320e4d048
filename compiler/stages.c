#include "compiler/stages.h"

void aotc_begin_stage(aotc_stage_listener listener, const char *format, ...)
{
    if (!listener.hear)
        return;
    aotc_diag stage;
    aotc_diag_set(&stage, "%s", listener.prefix ? listener.prefix : "");
    va_list args;
    va_start(args, format);
    aotc_diag_vappend(&stage, format, args);
    va_end(args);
    listener.hear(listener.context, stage.message);
}
