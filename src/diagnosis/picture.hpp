#pragma once

#include "diagnosis/testimony.hpp"

// What all ranks are doing, on one screen. Neither text ends in a newline.

namespace tutti::diagnosis {

/// A headline, and below it the `stuck` ranks, their cycle and any advice.
std::string describe_deadlock(const Testimonies& stuck, int job_size);

/// The lines to follow a headline about a job that is still running. Each starts with a newline.
std::string describe_job(Testimonies testimonies, int job_size);

}  // namespace tutti::diagnosis
