#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/map/options.hpp"
#include "machine/hostfile.hpp"
#include "machine/machine.hpp"
#include "placement/target.hpp"

namespace tutti::cli {

/// The machine that --machine, --hostfile and --per-node describe together.
class Site {
 public:
  /// Throws a CommandError if one of them is wrong, or the ranks do not fit.
  explicit Site(const MapOptions& options);

  placement::Target target() const { return {machine_->shape(), shares_}; }
  std::string host_name(machine::HostId host) const;

 private:
  void load(const MapOptions& options);
  void take_all_hosts(const MapOptions& options);
  void take_listed_hosts(const MapOptions& options,
                         const std::vector<machine::HostfileLine>& lines);

  std::unique_ptr<machine::Machine> machine_;
  std::vector<placement::Share> shares_;
  std::vector<std::string> given_names_;  ///< If a hostfile names the hosts of a shorthand.
};

}  // namespace tutti::cli
