/* Linked with --wrap, so that a wheel for x86-64 needs nothing that came after glibc 2.34. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
uint32_t __wrap_arc4random(void);
double __wrap_hypot(double x, double y);
double aotc_first_hypot(double x, double y);

/* For LLVM's names of temporary files. It ends the process on failure, as glibc's does. */
uint32_t __wrap_arc4random(void)
{
    uint32_t number;
    if (getentropy(&number, sizeof number) != 0)
        abort();
    return number;
}

/* The versions differ only in how they report overflow. */
__asm__(".symver aotc_first_hypot, hypot@GLIBC_2.2.5");

double __wrap_hypot(double x, double y)
{
    return aotc_first_hypot(x, y);
}
/* NOLINTEND(bugprone-reserved-identifier) */
