"""Writes, in C, what an ABI exports besides the functions that work."""

from .abi import Table, objects

OPENING = """\
// Generated from the tables in api/.
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

// Few programs look at what a call returns.
static int refuse(const char* name, atomic_flag* has_warned) {
  if (!atomic_flag_test_and_set(has_warned)) {
    fprintf(stderr, "tutti: warning: %s is an extension that Tutti does not offer\\n", name);
  }
  return MPI_ERR_UNSUPPORTED_OPERATION;
}

static _Noreturn void refuse_hook(const char* name) {
  fprintf(stderr, "tutti: %s: the callbacks of MPI's old C++ bindings are not offered\\n", name);
  exit(EXIT_FAILURE);
}
"""
UNSUPPORTED = """\
int P{name}(void) {{
  static atomic_flag has_warned = ATOMIC_FLAG_INIT;
  return refuse("{name}", &has_warned);
}}
int {name}(void) __attribute__((weak, alias("P{name}")));
"""
HOOK = """\
// NOLINTNEXTLINE(readability-identifier-naming): the name is the other library's.
void {name}(void) {{ refuse_hook(__func__); }}
"""


def symbols(abi: Table) -> str:
    lines = [OPENING, *(UNSUPPORTED.format(name=name) for name in abi["unsupported"])]
    lines += [HOOK.format(name=name) for name in abi["cxx_hooks"]]
    lines += [f"int {item.symbol}[{item.length}];" for item in objects(abi)]
    return "\n".join([*lines, ""])
