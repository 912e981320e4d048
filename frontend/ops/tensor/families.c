#include "frontend/operator.h"

const aotc_operator *const aotc_tensor_families[] = {NULL};
