#include "cli/run/descriptor_limit.hpp"

#include "base/error.hpp"
#include "host/bootstrap/system.hpp"

namespace tutti::cli {
namespace {

// The peak is before the keeper is forked, when both ends of both streams are open.
constexpr rlim_t descriptors_per_rank = 4;
constexpr rlim_t spare_descriptors = 32;

rlimit current_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) host::fail_to("read the limit on open files");
  return limit;
}

}  // namespace

void check_descriptor_limit(long ranks) {
  const rlim_t needed = static_cast<rlim_t>(ranks) * descriptors_per_rank + spare_descriptors;
  const rlim_t allowed = current_limit().rlim_max;
  if (needed > allowed) {
    fail(ErrorClass::other, "{} ranks need {} open files, but the limit is {}; raise `ulimit -Hn`",
         ranks, needed, allowed);
  }
}

rlimit raise_descriptor_limit() {
  const rlimit original = current_limit();
  const rlimit raised{original.rlim_max, original.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);
  return original;
}

}  // namespace tutti::cli
