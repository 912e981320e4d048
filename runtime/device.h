/* An instance's state on an accelerator. Nothing here needs the vendor's headers. */
#ifndef AOTC_RUNTIME_DEVICE_H
#define AOTC_RUNTIME_DEVICE_H

#include "runtime/observer.h"

/* Each kind of device keeps this as its first member. Its functions are for the instance's
 * current shape set, whose ports have been checked before a run. */
typedef struct aotc_device aotc_device;
struct aotc_device {
    /* Makes room for an open shape set at the size that it has just been bound to. */
    aotc_status (*bind)(aotc_device *device, aotc_diag *diag);
    /* `observer` may be NULL. It is shown copies of the operands, in the host's memory. */
    aotc_status (*run)(aotc_device *device, aotc_observer *observer, void *context,
                       aotc_diag *diag);
    aotc_status (*enqueue)(aotc_device *device, void *stream, aotc_diag *diag);
    aotc_status (*count_graphs)(const aotc_device *device, size_t *out_count, aotc_diag *diag);
    /* After a run: how long one of its kernel or library steps takes, when it follows itself. */
    aotc_status (*measure)(aotc_device *device, uint32_t step, int64_t *out_nanoseconds,
                           aotc_diag *diag);
    size_t (*grown_bytes)(const aotc_device *device);
    void (*trim)(aotc_device *device);
    /* Releases everything, whatever fails on the way. */
    aotc_status (*close)(aotc_device *device, aotc_diag *diag);
};

/* Only where AOTC_WITH_CUDA is defined. */
AOTC_INTERNAL aotc_status aotc_cuda_device_create(aotc_instance *instance,
                                                  const aotc_instance_options *options,
                                                  aotc_device **out, aotc_diag *diag);

#endif
