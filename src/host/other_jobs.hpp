#pragma once

#include "host/jobs/name_folder.hpp"
#include "host/jobs/user_socket.hpp"
#include "host/network/network.hpp"

namespace tutti::host {

/// Real jobs reach each other over the network, even on one host, as they share no memory.
class RealOtherJobs final : public UserSockets {
 public:
  /// `network` is empty until the rank needs one.
  RealOtherJobs(LocalBootstrap& bootstrap, platform::Clock& clock, CoreWaiting& waiting,
                const Settings& settings, std::optional<network::Network>& network);

  platform::Transport& open_network(std::string_view peer_contact) override;
  std::string own_contact() override { return network().own_contact(); }
  ProcessId learn(std::string_view contact) override { return network().learn(contact); }
  std::shared_ptr<platform::Lifeline> follow(ProcessId process) override {
    return network().peer_table().follow(process);
  }
  std::shared_ptr<platform::Lifeline> tie_to(ProcessId process) override {
    return network().peer_table().tie_to(process);
  }
  std::unique_ptr<platform::Offspring> spawn(std::span<const platform::SpawnedProgram> programs,
                                             std::string_view port) override;
  std::optional<std::string> parent_port() override { return parent_port_; }
  platform::NameService& names() override { return names_; }

 private:
  network::Network& network() { return network_.value(); }

  LocalBootstrap& bootstrap_;
  platform::Clock& clock_;
  CoreWaiting& waiting_;
  Settings settings_;
  std::optional<network::Network>& network_;
  std::optional<std::string> parent_port_;
  NameFolder names_;
};

}  // namespace tutti::host
