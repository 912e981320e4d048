/* The families of operators that work on boxes, regions and sampling grids. */
#include "frontend/operator.h"

const aotc_operator *const aotc_detection_families[] = {NULL};
