#pragma once

#include <memory>
#include <optional>
#include <string>

#include "host/network/fabric/choice.hpp"
#include "host/network/fabric/transport.hpp"

namespace tutti::host::network::fabric {

/// A provider that is open, with a transport on it.
struct Fabric {
  Fabric(const Library& library, Choice choice, int ranks, Directory& directory,
         platform::Clock& clock, FabricTransport::Options options);

  FabricCard card() const;

  bool is_on_other_card;
  Port port;
  FabricTransport transport;
};

/// Loads libfabric, which takes 0.2 s, and opens its providers. Failures throw an Error.
class Opener {
 public:
  /// `options.interface` serves a provider that has no IP address of its own.
  Opener(Wishes wishes, int ranks, Directory& directory, platform::Clock& clock,
         const FabricTransport::Options& options);

  /// One of `ranked_providers`. Null if it has nothing for this host's cards, or for those that the
  /// interface setting names.
  std::unique_ptr<Fabric> open_ranked(std::string_view provider);
  /// By any name that libfabric takes. With none, what FI_PROVIDER leaves.
  std::unique_ptr<Fabric> open_named(const std::string& provider);
  void keep_to_first_card() { wishes_.keeps_to_first_card = true; }
  const Wishes& wishes() const { return wishes_; }
  /// Whether the interface setting has ruled out a provider.
  bool was_overruled() const { return was_overruled_; }

 private:
  Info list(const std::string& provider);
  std::unique_ptr<Fabric> open(const fi_info& endpoints);

  Wishes wishes_;
  int ranks_;
  Directory& directory_;
  platform::Clock& clock_;
  FabricTransport::Options options_;
  const Library* library_ = nullptr;
  bool was_overruled_ = false;
};

}  // namespace tutti::host::network::fabric
