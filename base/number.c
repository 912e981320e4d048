#include "base/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/defaults.h"

bool aotc_parse_int(const char **cursor, int64_t *out_value)
{
    const char *at = *cursor;
    int sign = *at == '-' ? -1 : 1;
    at += *at == '-' || *at == '+';
    const char *digits = at;
    int64_t value = 0;
    for (; *at >= '0' && *at <= '9'; at++) {
        if (!aotc_checked_mul(value, 10, &value) ||
            !aotc_checked_add(value, sign * (*at - '0'), &value))
            return false;
    }
    if (at == digits)
        return false;
    *out_value = value;
    *cursor = at;
    return true;
}

bool aotc_parse_double(const char **cursor, double *out_value)
{
    char *end;
    aotc_host_settings host = aotc_enter_defaults();
    double value = strtod(*cursor, &end);
    aotc_leave_defaults(&host);
    if (end == *cursor)
        return false;
    *out_value = value;
    *cursor = end;
    return true;
}

static aotc_number_text format_shortest(double value, bool as_float)
{
    aotc_number_text number = {"nan"};
    if (isnan(value))
        return number;
    aotc_host_settings host = aotc_enter_defaults();
    /* %g drops trailing zeros, so fewer digits than these need no trial. */
    for (int digits = as_float ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(number.text, sizeof number.text, "%.*g", digits, value);
        double read = strtod(number.text, NULL);
        if ((as_float ? (double)(float)read : read) == value)
            break;
    }
    aotc_leave_defaults(&host);
    return number;
}

aotc_number_text aotc_format_double(double value)
{
    return format_shortest(value, false);
}

aotc_number_text aotc_format_float(float value)
{
    return format_shortest(value, true);
}
