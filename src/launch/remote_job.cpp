#include "launch/remote_job.hpp"

#include <unistd.h>

#include "launch/agents/addresses.hpp"
#include "launch/agents/subtree.hpp"
#include "launch/keeper/launcher.hpp"
#include "launch/output/input.hpp"
#include "launch/output/pattern.hpp"
#include "launch/supervision/coordinator.hpp"
#include "os/descendants.hpp"

namespace tutti::launch {
namespace {

using Localities = std::vector<host::wire::Locality>;

/// How long the report of a failure waits for what the ranks of its host wrote before.
constexpr std::chrono::milliseconds report_delay{500};

struct HostState {
  StreamSender input;
  StreamReceiver output;
  StreamReceiver errors;
  std::string address;
  Localities localities;
  bool over = false;  ///< Finished or lost.

  bool drained() const { return over && output.done() && errors.done(); }
};

class RemoteJob {
 public:
  RemoteJob(const JobDescription& job, const Reporter* reporter, const os::Inheritance& inheritance,
            KeeperLinks& links)
      : job_(job),
        layout_(job.layout),
        reporter_(reporter),
        reports_(links.reports),
        hosts_(layout_.hosts.size()),
        tree_(job, layout_.local_host, remote_hosts(layout_), inheritance,
              [this](const Message& message) { receive(message); }),
        coordinator_(
            job.options, layout_, std::move(links.notices), links.reports,
            [this](const Message& message) { tree_.send(message); },
            [this](const Failure& failure) { hold_report(failure); }) {
    const Deliver send = [this](const Message& message) { tree_.send(message); };
    for (int host = 0; host < layout_.host_count(); ++host) {
      RankStreams& streams = links.streams[host];
      hosts_[host].output = StreamReceiver(std::move(streams.output), host, STDOUT_FILENO, send);
      hosts_[host].errors = StreamReceiver(std::move(streams.error), host, STDERR_FILENO, send);
    }
    std::vector<os::Descriptor> pipes = pump_standard_input(job.streamed_input.size());
    for (std::size_t index = 0; index < pipes.size(); ++index) {
      const int host = job.streamed_input[index];
      hosts_[host].input = StreamSender(std::move(pipes[index]), host, STDIN_FILENO, send);
    }
  }

  int run() {
    os::EventLoop loop;
    while (!abandoned() && !std::ranges::all_of(hosts_, &HostState::drained)) {
      coordinator_.watch(loop);
      loop.wake_at(report_at_);
      for (HostState& host : hosts_) {
        if (started_) host.input.watch(loop);
        host.output.watch(loop);
        host.errors.watch(loop);
      }
      tree_.turn(loop);
      coordinator_.serve();
      if (os::Clock::now() >= report_at_ ||
          (reporting_host_ && hosts_[*reporting_host_].drained())) {
        show_report();
      }
    }
    show_report();
    is_closing_ = true;
    tree_.close();
    return coordinator_.finish(abandoned() ? nullptr : reporter_);
  }

 private:
  /// No rank has started, or nobody is left to see their output or a report.
  bool abandoned() const {
    return started_ ? !coordinator_.has_launcher() && reporter_ == nullptr
                    : coordinator_.has_failed();
  }

  void receive(const Message& message) {
    if (abandoned() || is_closing_) return;
    HostState& host = hosts_.at(message.host);
    switch (message.kind) {
      case Kind::ready: return note_ready(host, message);
      case Kind::finished: return close(host);
      case Kind::lost: return note_loss(message);
      case Kind::credit: return host.input.take_credit(message);
      case Kind::data:
        host.output.take_data(message);
        host.errors.take_data(message);
        return;
      default: return coordinator_.receive(message);
    }
  }

  void note_ready(HostState& host, const Message& message) {
    int cores = 0;
    std::tie(host.address, cores, host.localities) =
        fields_of<std::string, int, Localities>(message);
    cores_ += cores;
    started_ = ++ready_hosts_ == layout_.host_count();
    if (!started_) return;
    tree_.send(compose(Kind::start, all_hosts, own_address(), cores_, gather_localities()));
    coordinator_.repeat_suspension();
  }

  std::string own_address() const {
    if (!layout_.local_host) return {};
    for (const HostState& host : hosts_) {
      std::string address = source_address_towards(host.address);
      if (!address.empty()) return address;
    }
    return {};
  }

  Localities gather_localities() const {
    std::vector<std::size_t> taken(hosts_.size());
    Localities localities;
    for (const int host : layout_.host_by_rank) {
      if (hosts_[host].localities.empty()) return {};
      localities.push_back(hosts_[host].localities.at(taken[host]++));
    }
    return unless_equal(std::move(localities));
  }

  static void close(HostState& host) {
    host.over = true;
    host.output.end();
    host.errors.end();
  }

  void hold_report(const Failure& failure) {
    report_ = diagnostic(failure.message);
    reporting_host_ = failure.host;
    report_at_ = failure.host ? os::Clock::now() + report_delay : os::at_once;
  }

  void show_report() {
    os::write_all(reports_.get(), std::exchange(report_, {}));
    report_at_ = os::never;
  }

  void note_loss(const Message& message) {
    const auto [lost, answered, reason] = fields_of<std::vector<int>, bool, std::string>(message);
    bool matters = false;
    for (const int host : lost) {
      matters |= !hosts_.at(host).over;
      close(hosts_[host]);
    }
    if (!matters) return;
    if (!coordinator_.has_failed()) {
      coordinator_.fail({1, describe_loss(message.host, lost.size() - 1, answered, reason)});
    }
    // Noticing the loss may have taken two thirds of the time.
    std::chrono::milliseconds grace = job_.options.grace();
    if (job_.fault_seconds > 0) {
      grace = std::min(grace, std::chrono::milliseconds(job_.fault_seconds * 1000 / 5));
    }
    coordinator_.hurry(grace);
  }

  std::string describe_loss(int host, std::size_t behind, bool answered,
                            std::string_view reason) const {
    const std::string& name = layout_.hosts[host];
    const std::string ranks = describe_ranks(layout_.ranks_on(host));
    if (!answered) {
      const std::string addresses = job_.remote_shell.empty() ? "" : describe_addresses(name);
      return fmt::format("cannot start {} on host {}{}: {}", ranks, name, addresses, reason);
    }
    const std::string others =
        fmt::format(", and {} host{} behind it", behind, behind == 1 ? "" : "s");
    return fmt::format("lost host {} with {}{}: {}", name, ranks, behind > 0 ? others : "", reason);
  }

  const JobDescription& job_;
  const Layout& layout_;
  const Reporter* reporter_;  ///< Null unless the job is recorded.
  const os::Descriptor& reports_;
  std::vector<HostState> hosts_;
  Subtree tree_;
  Coordinator coordinator_;
  int ready_hosts_ = 0;
  int cores_ = 0;
  bool started_ = false;
  bool is_closing_ = false;

  std::string report_;
  std::optional<int> reporting_host_;
  os::Time report_at_ = os::never;
};

}  // namespace

int run_remote_job(const JobDescription& job) {
  const Layout& layout = job.layout;
  check_descriptor_limit(layout.host_count() + std::min(job.fan_out, layout.host_count()),
                         job.options);
  const auto reporter = make_reporter(job.options, layout.hosts, layout.host_by_rank);
  const os::Inheritance inheritance = os::prepare_to_fork();
  // Each host has merged and tagged the lines of its own ranks.
  const OutputOptions& options = job.options.output;
  const auto shared = [](const std::string& pattern) {
    return differs_by_host(pattern) ? "" : expand_origin(pattern, {});
  };
  std::vector<Writer> writers(layout.hosts.size(), {.merges = job.joined_output,
                                                    .output_file = shared(options.output_file),
                                                    .error_file = shared(options.error_file)});
  for (int rank = 0; rank < layout.size(); ++rank)
    writers[layout.host_by_rank[rank]].may_prompt |= job.options.readers.has(rank);
  auto output = std::make_unique<Output>(writers);
  const auto coordinate = [&](KeeperLinks& links) {
    try {
      RemoteJob running(job, reporter.get(), inheritance, links);
      // The ranks of this host stay in the launcher's process group. This process leaves it, to
      // outlive a SIGKILL to the group and to keep up the heartbeats while the group is stopped.
      setpgid(0, 0);
      return running.run();
    } catch (const std::exception& error) {
      os::write_all(links.reports.get(), diagnostic(error.what()));
      os::kill_descendants();
      return status_of(error);
    }
  };
  return launch_with("job-coordinator", std::move(output), Suspension::relayed, job.options,
                     coordinate);
}

}  // namespace tutti::launch
