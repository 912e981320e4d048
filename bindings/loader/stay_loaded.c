/* In a shared library, each worker holds the library from its start until it is joined. Else a
 * dlclose() would unmap the code that the workers of a forgotten instance are running.
 * The linker's --wrap sends the pool's calls here. */
#include <dlfcn.h>
#include <pthread.h>

typedef int create_thread(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
typedef int join_thread(pthread_t, void **);

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
create_thread __real_pthread_create, __wrap_pthread_create;
join_thread __real_pthread_join, __wrap_pthread_join;

static void *hold_library(void)
{
    static const char somewhere_in_it = 0;
    Dl_info library;
    return dladdr(&somewhere_in_it, &library) ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                                              : NULL;
}

int __wrap_pthread_create(pthread_t *out_thread, const pthread_attr_t *attributes,
                          void *(*work)(void *), void *argument)
{
    int error = __real_pthread_create(out_thread, attributes, work, argument);
    if (!error)
        hold_library();
    return error;
}

int __wrap_pthread_join(pthread_t thread, void **out_result)
{
    int error = __real_pthread_join(thread, out_result);
    void *library = error ? NULL : hold_library();
    if (library) {
        dlclose(library); /* the hold that was just taken */
        dlclose(library); /* the worker's */
    }
    return error;
}
/* NOLINTEND(bugprone-reserved-identifier) */
