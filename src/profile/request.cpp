#include "profile/request.hpp"

#include "os/command.hpp"

namespace tutti::profile {

void Request::check() const {
  for (const auto& [flag, path] :
       {std::pair("--report", page), std::pair("--trace", trace), std::pair("--record", record)}) {
    if (path && (path->empty() || path->starts_with('-'))) {
      refuse("{} must be followed by the name of a file, and not by \"{}\"", flag, *path);
    }
  }
  if (events && !has_profile()) refuse("--trace-events has no effect without --trace or --report");
}

}  // namespace tutti::profile
