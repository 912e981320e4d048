/* The families of neural-network layers. */
#include "frontend/operator.h"

const aotc_operator *const aotc_layer_families[] = {NULL};
