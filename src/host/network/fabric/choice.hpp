#pragma once

#include <memory>
#include <span>
#include <string>

#include "host/network/addresses.hpp"
#include "host/network/fabric/module.hpp"

namespace tutti::host::network {

using Info = std::unique_ptr<fi_info, void (*)(fi_info*)>;

struct Wishes {
  std::string provider;      ///< The setting of that name.
  std::string interface;     ///< Likewise.
  SocketAddress reached_at;  ///< By the launcher, which shows a network that works.
};

/// The provider and the interface to use. Throws an Error that lists the others if none fits.
Info choose_endpoint(const Library& library, const Wishes& wishes,
                     std::span<const Interface> interfaces);

/// No address unless the provider goes by IP addresses.
SocketAddress ip_address_of(const fi_info& info);

}  // namespace tutti::host::network
