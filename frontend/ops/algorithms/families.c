/* The families of operators that sort, scatter, factorise and transform. */
#include "frontend/operator.h"

const aotc_operator *const aotc_algorithm_families[] = {NULL};
