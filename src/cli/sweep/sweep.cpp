#include "cli/sweep/sweep.hpp"

namespace tutti::cli {

int sweep(const std::string& /*tutti*/, Arguments /*arguments*/) {
  refuse("`tutti sweep` is not written yet");
}

}  // namespace tutti::cli
