#pragma once

#include "os/descriptor.hpp"
#include "replay/stream.hpp"

namespace tutti::profile {

/// A file in $TMPDIR with no name, for host::recording::SpoolWriter. Throws an Error.
os::Descriptor make_spool();

/// Joins the pieces into a stream for each rank that wrote any.
std::vector<replay::Stream> read_spool(const os::Descriptor& spool, int job_size);

}  // namespace tutti::profile
