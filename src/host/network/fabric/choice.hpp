#pragma once

#include <span>
#include <string>

#include "host/network/fabric/devices.hpp"
#include "host/network/fabric/providers.hpp"

namespace tutti::host::network::fabric {

/// What a rank goes by in choosing among the endpoints of one provider.
struct Wishes {
  std::string interface;     ///< The setting of that name.
  SocketAddress reached_at;  ///< By the launcher, which shows a network that works.
  std::vector<Interface> interfaces;
  std::vector<Device> devices;
  int turn = 0;  ///< Ranks that are near the same cards count up from 0.
  bool keeps_to_first_card = false;
};

struct Choice {
  Info info;
  bool is_on_device = false;  ///< On one of `Wishes::devices`.
  /// Than the host's first. There may be no way between the two.
  bool is_on_other_card = false;
};

/// One of `endpoints`, of the provider that comes first there. Throws an Error that lists the
/// interfaces if none fits.
Choice choose_endpoint(const Library& library, const fi_info& endpoints, const Wishes& wishes);

/// For messages, as in "verbs;ofi_rxm, tcp;ofi_rxm".
std::string list_providers(const fi_info* endpoints);

}  // namespace tutti::host::network::fabric
