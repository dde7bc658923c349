#include "cli/reporting.hpp"

#include "cli/installation.hpp"
#include "cli/run/plan.hpp"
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

}  // namespace

int Reporter::write(Ending ending, std::vector<report::HostRecord> records, int errors) const {
  report::JobFacts facts = facts_;
  facts.status = ending.status;
  facts.failure = std::move(ending.failure);
  facts.links = std::move(ending.links);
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
  return std::make_shared<const Reporter>(options.report,
                                          report::JobFacts{.command = spell_programs(options),
                                                           .hosts = hosts,
                                                           .host_by_rank = host_by_rank,
                                                           .platform = platform});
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

report::HostRecord take_record(const report::Recording& recording, std::span<const int> ranks) {
  host::SourceLines lines(installation_prefix() + "/lib");
  return recording.take_record(ranks,
                               [&](const std::string& place) { return lines.describe(place); });
}

}  // namespace tutti::cli
