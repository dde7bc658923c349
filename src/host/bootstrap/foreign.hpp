#pragma once

namespace tutti::host {

/// Throws an Error if the environment shows that another launcher started this process as one of
/// several. Each would otherwise compute alone, as rank 0 of 1, and nobody would be told.
void refuse_foreign_launcher();

}  // namespace tutti::host
