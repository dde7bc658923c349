#pragma once

#include <memory>
#include <span>

#include "launch/layout/options.hpp"
#include "profile/outputs.hpp"
#include "profile/recording.hpp"

// How `tutti run` and `tutti sim` use profile/.

namespace tutti::launch {

/// Writes the job's --report, --trace and --record, in the process that learns how it ended.
class Reporter {
 public:
  /// `network` is the `machine` setting.
  Reporter(const profile::Request& request, profile::JobFacts facts, std::string network)
      : outputs_(request),
        has_page_(request.page.has_value()),
        facts_(std::move(facts)),
        network_(std::move(network)) {}

  struct Ending {
    int status = 0;
    std::string failure;  ///< As the user saw it.
    // Of a simulation.
    std::vector<profile::LinkUse> links;
    std::optional<profile::ReorderingGain> reordering;
  };
  /// Returns the job's status, or 1 if only a file failed. Diagnostics go to `errors`.
  int write(Ending ending, std::vector<profile::HostRecord> records, int errors) const;

 private:
  profile::Outputs outputs_;
  bool has_page_;
  profile::JobFacts facts_;
  std::string network_;
};

/// Null without those flags. Throws a CommandError if a file cannot be written. A
/// simulation has a `platform`.
std::shared_ptr<const Reporter> make_reporter(const RunOptions& options,
                                              const std::vector<std::string>& hosts,
                                              const std::vector<int>& host_by_rank,
                                              const std::optional<std::string>& platform = {});

/// With the partitioner that the ranks would have used.
std::optional<profile::ReorderingGain> find_reordering_gain(
    std::span<const platform::TopologyRecord> records, const std::string& network);

/// With the file and line of each call, from the programs as this host has them.
profile::HostRecord take_record(const profile::Recording& recording, std::span<const int> ranks);

/// Throws a CommandError if a report would be written over that file.
void protect_input(const RunOptions& options, const std::string& input);

}  // namespace tutti::launch
