#pragma once

#include "host/jobs/name_folder.hpp"
#include "host/jobs/user_socket.hpp"
#include "sim/context.hpp"

namespace tutti::sim {

/// The other jobs of a simulation are those that its ranks spawn. The transport reaches them all,
/// and the scheduler ends them all if one fails.
class SimulatedOtherJobs final : public host::UserSockets {
 public:
  /// `names_folder` is the setting.
  SimulatedOtherJobs(RankContext& context, platform::Transport& network, std::string names_folder);

  platform::Transport& open_network(std::string_view /*peer_contact*/) override { return network_; }
  std::string own_contact() override;
  ProcessId learn(std::string_view contact) override;
  std::shared_ptr<platform::Lifeline> follow(ProcessId process) override;
  std::shared_ptr<platform::Lifeline> tie_to(ProcessId process) override { return follow(process); }
  std::unique_ptr<platform::Offspring> spawn(std::span<const platform::SpawnedProgram> programs,
                                             std::string_view port) override;
  std::optional<std::string> parent_port() override;
  platform::NameService& names() override;

 private:
  std::string prefix() const;

  RankContext& context_;
  SharedSegment segment_;
  platform::Transport& network_;
  std::string names_folder_;
  std::optional<host::NameFolder> names_;
};

}  // namespace tutti::sim
