#include "cli/replay/replay.hpp"

namespace tutti::cli {

int replay(const std::string& /*tutti*/, Arguments /*arguments*/) {
  refuse("`tutti replay` is not written yet");
}

}  // namespace tutti::cli
