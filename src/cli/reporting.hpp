#pragma once

#include <memory>
#include <span>

#include "cli/report/outputs.hpp"
#include "cli/report/recording.hpp"
#include "cli/run/options.hpp"

// How `tutti run` and `tutti sim` use report/.

namespace tutti::cli {

struct Program;

/// Writes the job's --report and --trace, in the process that learns how it ended.
class Reporter {
 public:
  /// `network` is the `machine` setting.
  Reporter(const report::Request& request, report::JobFacts facts, std::string network)
      : outputs_(request),
        has_page_(request.page.has_value()),
        facts_(std::move(facts)),
        network_(std::move(network)) {}

  struct Ending {
    int status = 0;
    std::string failure;  ///< As the user saw it.
    // Of a simulation.
    std::vector<report::LinkUse> links;
    std::optional<report::ReorderingGain> reordering;
  };
  /// Returns the job's status, or 1 if only a file failed. Diagnostics go to `errors`.
  int write(Ending ending, std::vector<report::HostRecord> records, int errors) const;

 private:
  report::Outputs outputs_;
  bool has_page_;
  report::JobFacts facts_;
  std::string network_;
};

// These two give null if neither flag was given.

/// Throws a CommandError if a file cannot be written. A simulation has a `platform`.
std::shared_ptr<const Reporter> make_reporter(const RunOptions& options,
                                              const std::vector<std::string>& hosts,
                                              const std::vector<int>& host_by_rank,
                                              const std::optional<std::string>& platform = {});
/// Also tells the programs of it.
std::shared_ptr<report::Recording> make_recording(const RunOptions& options, int job_size,
                                                  std::span<Program> programs);

/// With the partitioner that the ranks would have used.
std::optional<report::ReorderingGain> find_reordering_gain(
    std::span<const platform::TopologyRecord> records, const std::string& network);

/// With the file and line of each call, from the programs as this host has them.
report::HostRecord take_record(const report::Recording& recording, std::span<const int> ranks);

}  // namespace tutti::cli
