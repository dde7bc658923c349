#pragma once

#include "io/domains.hpp"
#include "io/strategy.hpp"

namespace tutti::io {

/// Two-phase I/O (del Rosario, Bordawekar and Choudhary): a few aggregators each take a domain of
/// the file, and move it in blocks to or from the ranks that own its bytes. All regions ascend, and
/// lie in `stretch`. All ranks have entered the call, so their earlier writes are in the file. If
/// the file fails anywhere, every rank gets the failure.
Task move_in_two_phases(Peers peers, Share* share, Stretch stretch);

}  // namespace tutti::io
