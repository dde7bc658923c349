#include "cli/reporting.hpp"

#include "cli/installation.hpp"
#include "cli/run/plan.hpp"
#include "host/partitioner.hpp"
#include "host/sites/source_lines.hpp"

namespace tutti::cli {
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
std::vector<platform::TopologyRecord> take_topologies(std::vector<report::HostRecord>& hosts,
                                                      std::size_t job_size) {
  std::vector<platform::TopologyRecord> records(job_size);
  for (report::HostRecord& host : hosts) {
    for (report::RankRecord& rank : host.ranks) records.at(rank.rank) = std::move(rank.topologies);
  }
  return records;
}

}  // namespace

int Reporter::write(Ending ending, std::vector<report::HostRecord> records, int errors) const {
  report::JobFacts facts = facts_;
  facts.status = ending.status;
  facts.failure = std::move(ending.failure);
  facts.links = std::move(ending.links);
  facts.reordering = ending.reordering;
  if (has_page_ && !facts.platform) {
    facts.reordering =
        find_reordering_gain(take_topologies(records, facts.host_by_rank.size()), network_);
  }
  const auto [status, messages] = outputs_.write(std::move(facts), std::move(records));
  for (const std::string& message : messages) host::write_all(errors, diagnostic(message));
  return status;
}

std::shared_ptr<const Reporter> make_reporter(const RunOptions& options,
                                              const std::vector<std::string>& hosts,
                                              const std::vector<int>& host_by_rank,
                                              const std::optional<std::string>& platform) {
  if (!options.report.is_wanted()) return nullptr;
  fill_standard_streams();
  const Environment environment =
      environment_for(options, options.programs.front(), Environment::inherited());
  return std::make_shared<const Reporter>(options.report,
                                          report::JobFacts{.command = spell_programs(options),
                                                           .hosts = hosts,
                                                           .host_by_rank = host_by_rank,
                                                           .platform = platform},
                                          settings_in(environment).machine);
}

std::shared_ptr<report::Recording> make_recording(const RunOptions& options, int job_size,
                                                  std::span<Program> programs) {
  if (!options.report.is_wanted()) return nullptr;
  fill_standard_streams();
  auto recording = std::make_shared<report::Recording>(job_size, options.report.job_events());
  for (Program& program : programs) {
    program.environment.set(host::recording::path_variable, recording->path());
  }
  return recording;
}

std::optional<report::ReorderingGain> find_reordering_gain(
    std::span<const platform::TopologyRecord> records, const std::string& network) {
  host::ScotchPartitioner scotch(installation_prefix() + "/lib");
  return report::estimate_reordering(records, network,
                                     std::bind_front(&host::ScotchPartitioner::bisect, &scotch));
}

report::HostRecord take_record(const report::Recording& recording, std::span<const int> ranks) {
  host::SourceLines lines(installation_prefix() + "/lib");
  return recording.take_record(ranks,
                               [&](const std::string& place) { return lines.describe(place); });
}

}  // namespace tutti::cli
