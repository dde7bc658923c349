#include "base/assertion.hpp"

#include <cstdio>
#include <cstdlib>

namespace tutti {

void assertion_failed(const char* condition, const char* file, int line) {
  (void)std::fprintf(stderr, "tutti: internal error at %s:%d: not %s\n", file, line, condition);
  std::abort();
}

}  // namespace tutti
