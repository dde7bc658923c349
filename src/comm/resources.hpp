#pragma once

#include "comm/info.hpp"
#include "platform/bootstrap.hpp"

namespace tutti::comm {

/// MPI_Get_hw_resource_info: the kinds of hardware that this process is known to keep to one of.
Ref<Info> describe_resources(const platform::Bootstrap& bootstrap);

}  // namespace tutti::comm
