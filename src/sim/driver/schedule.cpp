#include "sim/driver/schedule.hpp"

#include <numeric>

#include "sim/driver/light_process.hpp"
#include "sim/driver/processes.hpp"
#include "sim/driver/report.hpp"
#include "sim/scheduler/scheduler.hpp"

namespace tutti::sim {
namespace {

Result run_as_processes(const SimPlan& plan, Noise noise, const SegmentFile& segment_file,
                        const os::Inheritance& inheritance) {
  Network network(*plan.machine, plan.model, noise);
  Processes processes(plan, segment_file, inheritance);
  Result result{Scheduler(segment_file.segment(), network, processes,
                          launch::settings_in(plan.program.environment))
                    .run()};
  if (result.outcome.failure.empty()) processes.note_success();
  if (plan.recording) result.links = network.busiest_links(Result::most_links);
  return result;
}

/// Returns the run's status.
int write_report(const SimRun& run, const Outcome& outcome, std::span<const LinkLoad> links,
                 const std::optional<profile::ReorderingGain>& gain) {
  profile::Recording& recording = *run.plan.recording;
  if (outcome.status == 0 && !run.is_last) {
    recording.discard();
    return 0;
  }
  launch::Reporter::Ending ending{outcome.status, outcome.failure + outcome.picture};
  ending.reordering = gain;
  for (const LinkLoad& link : links) {
    ending.links.push_back({link.name, link.bytes, link.busy_seconds});
  }
  std::vector<int> ranks(run.plan.hosts.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  recording.note_simulated_end(outcome.time);
  std::vector<profile::HostRecord> records;
  records.push_back(launch::take_record(recording, ranks));
  return run.plan.reporter->write(std::move(ending), std::move(records), STDERR_FILENO);
}

}  // namespace

int schedule(const SimRun& run, const SegmentFile& segment_file, const os::Inheritance& inheritance,
             bool shows_result) {
  const os::Time start = os::Clock::now();
  segment_file.segment().header().logs_topologies =
      shows_result || run.summary || run.options.run.report.page;
  const os::FileIdentity output = os::identify(STDOUT_FILENO).value_or(os::FileIdentity{});
  segment_file.segment().header().output_device = output.device;
  segment_file.segment().header().output_inode = output.inode;
  Noise noise{.seed = run.seed};
  noise.jitter = run.options.jitter.value_or(noise.jitter);
  const auto [outcome, links] =
      run.options.is_light ? run_as_fibers(run.plan, run.options, noise, segment_file, inheritance)
                           : run_as_processes(run.plan, noise, segment_file, inheritance);
  const double real_seconds = std::chrono::duration<double>(os::Clock::now() - start).count();
  os::write_all(STDERR_FILENO, describe_failure(outcome));
  // Of many seeds, only the one that ends the search is shown.
  const std::optional<profile::ReorderingGain> gain =
      run.is_last || outcome.status != 0
          ? launch::find_reordering_gain(outcome.topologies, segment_file.segment().names())
          : std::nullopt;
  // A replay has no other output.
  if ((shows_result || (run.options.replayed && !run.summary)) && outcome.status == 0) {
    os::write_all(STDERR_FILENO, describe_result(outcome, run.plan, real_seconds, gain));
  }
  const int status = run.plan.recording ? write_report(run, outcome, links, gain) : outcome.status;
  if (run.summary) {
    run.summary->replace_with(
        summary_json(outcome, run.plan, run.options, run.seed, real_seconds, gain));
  }
  return status;
}

}  // namespace tutti::sim
