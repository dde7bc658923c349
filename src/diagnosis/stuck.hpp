#pragma once

#include "diagnosis/testimony.hpp"

namespace tutti::diagnosis {

/// The ranks whose waits could never end, if all the testimonies were true at one time and no
/// packet were under way. They ascend. Where it cannot tell, a rank is not stuck.
std::vector<int> find_stuck(const Testimonies& testimonies, int job_size);

/// Ranks of which each waits for the next, and the last for the first. Empty if none is found.
std::vector<int> find_cycle(const Testimonies& stuck);

}  // namespace tutti::diagnosis
