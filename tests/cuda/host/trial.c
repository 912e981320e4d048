#include "trial.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/dtype.h"
#include "half.h"

void trial_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    fflush(NULL);
    _exit(1); /* so that nothing reports what is still held */
}

void trial_require(aotc_status status, const aotc_diag *diag)
{
    if (status != AOTC_OK)
        trial_fail("%s", diag->message);
}

void *trial_zeroed(size_t bytes)
{
    void *memory = calloc(bytes + 1, 1);
    if (!memory)
        trial_fail("out of memory");
    return memory;
}

trial trial_open(const char *plan_path, const char *data_path)
{
    trial t = {0};
    aotc_diag diag;
    trial_require(aotc_plan_load(plan_path, &t.plan, &diag), &diag);
    t.input_count = aotc_plan_input_count(t.plan);
    t.port_count = t.input_count + aotc_plan_output_count(t.plan);
    t.ports = trial_zeroed(t.port_count * sizeof *t.ports);
    FILE *file = fopen(data_path, "rb");
    if (!file)
        trial_fail("cannot open %s", data_path);
    for (size_t i = 0; i < t.port_count; i++) {
        trial_port *port = &t.ports[i];
        port->signature = i < t.input_count ? aotc_plan_input(t.plan, i)
                                            : aotc_plan_output(t.plan, i - t.input_count);
        port->bytes = aotc_signature_bytes(port->signature);
        port->given = trial_zeroed(port->bytes);
        port->result = trial_zeroed(port->bytes);
        if (fread(&port->allowed, sizeof port->allowed, 1, file) != 1 ||
            fread(port->given, 1, port->bytes, file) != port->bytes)
            trial_fail("%s is too short for the plan", data_path);
    }
    if (fgetc(file) != EOF)
        trial_fail("%s is too long for the plan", data_path);
    fclose(file);
    return t;
}

void trial_close(trial *t)
{
    for (size_t i = 0; i < t->port_count; i++) {
        free(t->ports[i].given);
        free(t->ports[i].result);
    }
    free(t->ports);
    aotc_plan_release(t->plan);
}

aotc_status trial_bind(const trial *t, aotc_instance *instance, void *const *buffers,
                       aotc_diag *diag)
{
    aotc_status status = AOTC_OK;
    for (size_t i = 0; i < t->port_count && status == AOTC_OK; i++) {
        const trial_port *port = &t->ports[i];
        const aotc_signature *s = port->signature;
        memset(port->result, 0xA5, port->bytes);
        if (i < t->input_count)
            status = aotc_instance_set_input(instance, i, aotc_signature_dtype(s),
                                             aotc_signature_rank(s), aotc_signature_shape(s),
                                             buffers ? buffers[i] : port->given, diag);
        else
            status =
                aotc_instance_set_output(instance, i - t->input_count,
                                         buffers ? buffers[i] : port->result, port->bytes, diag);
    }
    return status;
}

static double float_at(aotc_dtype dtype, const void *elements, size_t index)
{
    if (dtype == AOTC_FLOAT16)
        return half_value(((const uint16_t *)elements)[index]);
    return dtype == AOTC_FLOAT32 ? ((const float *)elements)[index]
                                 : ((const double *)elements)[index];
}

static void compare_port(const trial_port *port, const char *how)
{
    const char *name = aotc_signature_name(port->signature);
    aotc_dtype dtype = aotc_signature_dtype(port->signature);
    if (!aotc_dtype_is_float(dtype)) {
        if (memcmp(port->result, port->given, port->bytes) != 0)
            trial_fail("wrong result %s: %s differs", how, name);
        return;
    }
    for (size_t i = 0; i < port->bytes / aotc_dtype_size(dtype); i++) {
        double got = float_at(dtype, port->result, i), want = float_at(dtype, port->given, i);
        if (!(got == want || fabs(got - want) <= port->allowed || (isnan(got) && isnan(want))))
            trial_fail("wrong result %s: element %zu of %s is %.9g, not %.9g", how, i, name, got,
                       want);
    }
}

void trial_compare(const trial *t, const char *how)
{
    for (size_t i = t->input_count; i < t->port_count; i++)
        compare_port(&t->ports[i], how);
}
