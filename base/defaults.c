#include "base/defaults.h"

aotc_host_settings aotc_enter_defaults(void)
{
    /* glibc and musl allocate nothing for the "C" locale, so this cannot fail there. */
    aotc_host_settings host = {.locale = uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0))};
    fegetenv(&host.mode);
    fesetenv(FE_DFL_ENV);
    return host;
}

void aotc_leave_defaults(const aotc_host_settings *host)
{
    fesetenv(&host->mode);
    locale_t used = uselocale(host->locale);
    if (used != host->locale)
        freelocale(used);
}
