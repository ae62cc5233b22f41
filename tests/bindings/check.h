/* What the tests in C share. */

#pragma once

#include <malloc.h>
#include <stdio.h>

static int failed_checks, passed_cases, failed_cases;

#define CHECK(holds) ((holds) ? 0 : (printf("%s:%d: %s\n", __FILE__, __LINE__, #holds), ++failed_checks))

static void run_case(void (*test)(void)) {
  failed_checks = 0;
  test();
  ++*(failed_checks == 0 ? &passed_cases : &failed_cases);
}

static int summary(void) {
  printf("%d passed, %d failed\n", passed_cases, failed_cases);
  return failed_cases != 0;
}

static long heap_bytes(void) {
  const struct mallinfo2 heap = mallinfo2();
  return (long)(heap.uordblks + heap.hblkhd);
}
