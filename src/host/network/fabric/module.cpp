#include "host/network/fabric/module.hpp"

constinit const tutti::host::network::fabric::Library tutti_fabric_library{
    fi_getinfo, fi_dupinfo, fi_freeinfo, fi_fabric, fi_strerror};
