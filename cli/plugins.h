/* The custom operators of a command: those of --plugin, and any that the caller registered. */
#ifndef AOTC_CLI_PLUGINS_H
#define AOTC_CLI_PLUGINS_H

#include "cli/flags.h"

/* Hands them to the model's nodes. */
aotc_status aotc_plugins_supply(aotc_model *model, const aotc_arguments *arguments,
                                aotc_diag *diag);
/* aotc_instance_create(), with them as the options' registry. */
aotc_status aotc_plugins_create_instance(const aotc_plan *plan, aotc_instance_options options,
                                         const aotc_arguments *arguments, aotc_instance **out,
                                         aotc_diag *diag);

#endif
