#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

namespace tutti::host::network::fabric {

/// The functions that libfabric exports. All its others are inline, and call through its objects.
struct Library {
  decltype(&fi_getinfo) get_info;
  decltype(&fi_dupinfo) copy_info;
  decltype(&fi_freeinfo) free_info;
  decltype(&fi_fabric) open_fabric;
  decltype(&fi_strerror) describe_error;
};

}  // namespace tutti::host::network::fabric

extern "C"
    [[gnu::visibility("default")]] const tutti::host::network::fabric::Library tutti_fabric_library;
