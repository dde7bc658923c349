#include "launch/supervision/reporting.hpp"

#include "host/partitioner.hpp"
#include "host/sites/source_lines.hpp"
#include "launch/layout/settings.hpp"
#include "os/system.hpp"
#include "os/user_files.hpp"

namespace tutti::launch {
namespace {

std::string spell_programs(const RunOptions& options) {
  std::string text;
  for (const ProgramOptions& program : options.programs) {
    if (!text.empty()) text += " :";
    for (const std::string& word : program.command) {
      text.append(text.empty() ? "" : " ").append(shell_word(word));
    }
  }
  return text;
}

/// By rank.
std::vector<platform::TopologyRecord> take_topologies(std::vector<profile::HostRecord>& hosts,
                                                      std::size_t job_size) {
  std::vector<platform::TopologyRecord> records(job_size);
  for (profile::HostRecord& host : hosts) {
    for (profile::RankRecord& rank : host.ranks) records.at(rank.rank) = std::move(rank.topologies);
  }
  return records;
}

}  // namespace

int Reporter::write(Ending ending, std::vector<profile::HostRecord> records, int errors) const {
  profile::JobFacts facts = facts_;
  facts.status = ending.status;
  facts.failure = std::move(ending.failure);
  facts.links = std::move(ending.links);
  facts.reordering = ending.reordering;
  if (has_page_ && !facts.platform) {
    facts.reordering =
        find_reordering_gain(take_topologies(records, facts.host_by_rank.size()), network_);
  }
  const auto [status, messages] = outputs_.write(std::move(facts), std::move(records));
  for (const std::string& message : messages) os::write_all(errors, diagnostic(message));
  return status;
}

void protect_input(const RunOptions& options, const std::string& input) {
  os::refuse_to_overwrite("--report", options.report.page, input);
  os::refuse_to_overwrite("--trace", options.report.trace, input);
  os::refuse_to_overwrite("--record", options.report.record, input);
}

std::shared_ptr<const Reporter> make_reporter(const RunOptions& options,
                                              const std::vector<std::string>& hosts,
                                              const std::vector<int>& host_by_rank,
                                              const std::optional<std::string>& platform) {
  if (!options.report.is_wanted()) return nullptr;
  for (const ProgramOptions& program : options.programs)
    protect_input(options, program.command.front());
  os::fill_standard_streams();
  const os::Environment environment =
      environment_for(options, options.programs.front(), os::Environment::inherited());
  return std::make_shared<const Reporter>(
      options.report,
      profile::JobFacts{.command = options.report.title.value_or(spell_programs(options)),
                        .hosts = hosts,
                        .host_by_rank = host_by_rank,
                        .platform = platform},
      settings_in(environment).machine);
}

std::optional<profile::ReorderingGain> find_reordering_gain(
    std::span<const platform::TopologyRecord> records, const std::string& network) {
  host::ScotchPartitioner scotch(os::installation_prefix() + "/lib");
  return profile::estimate_reordering(records, network,
                                      std::bind_front(&host::ScotchPartitioner::bisect, &scotch));
}

profile::HostRecord take_record(const profile::Recording& recording, std::span<const int> ranks) {
  host::SourceLines lines(os::installation_prefix() + "/lib");
  return recording.take_record(ranks,
                               [&](const std::string& place) { return lines.describe(place); });
}

}  // namespace tutti::launch
