/* Graphs from and to text, for tests. Each fails the test where it cannot do its work. */
#ifndef AOTC_TESTS_IR_GRAPH_TEXT_H
#define AOTC_TESTS_IR_GRAPH_TEXT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "ir/graph.h"

aotc_graph *graph_from_text(aotc_arena *arena, const char *text);
/* The text is in the graph's arena. */
const char *graph_to_text(const aotc_graph *graph);

/* Fails with the message unless the status is AOTC_OK. */
void assert_succeeds(aotc_status status, const aotc_diag *diag);
void assert_mentions(const aotc_diag *diag, const char *words);

#endif
