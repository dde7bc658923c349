#include "cli/hosts/coordinator.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include "cli/hosts/addresses.hpp"
#include "cli/hosts/rounds.hpp"
#include "cli/hosts/subtree.hpp"
#include "cli/run/descendants.hpp"
#include "cli/run/descriptor_limit.hpp"
#include "cli/run/launcher.hpp"
#include "cli/watch/overseer.hpp"

namespace tutti::cli {
namespace {

using Timeout = Overseer::Timeout;

/// How long the report of a failure waits for what the ranks of its host wrote before.
constexpr std::chrono::milliseconds report_delay{500};

struct HostState {
  StreamReceiver output;
  StreamReceiver errors;
  std::string address;
  std::string seats;
  bool over = false;  ///< Finished or lost.

  bool drained() const { return over && output.done() && errors.done(); }
};

/// The library's reports on the network name their host already.
std::string with_host(const std::string& name, const std::string& message) {
  const auto has = [&](char next) {
    return message.find(fmt::format("host {}{}", name, next)) != std::string::npos;
  };
  return has(' ') || has(':') ? message : fmt::format("host {}: {}", name, message);
}

class Coordinator {
 public:
  Coordinator(const Order& order, Timeout timeout, const Reporter* reporter,
              const Inheritance& inheritance, KeeperLinks& links)
      : order_(order),
        layout_(order.layout),
        reporter_(reporter),
        links_(links),
        hosts_(layout_.hosts.size()),
        rounds_(layout_),
        tree_(order, layout_.local_host, remote_hosts(layout_), inheritance,
              [this](const Message& message) { receive(message); }),
        overseer_({getppid(), order.options.programs.front().command.front(),
                   static_cast<int>(layout_.host_by_rank.size())},
                  timeout, [this](const diagnosis::Question& question) {
                    if (started()) tree_.send(compose(Kind::question, all_hosts, question));
                  }) {
    const Deliver send = [this](const Message& message) { tree_.send(message); };
    for (int host = 0; host < layout_.host_count(); ++host) {
      RankStreams& streams = links.streams[host];
      hosts_[host].output = StreamReceiver(std::move(streams.output), host, STDOUT_FILENO, send);
      hosts_[host].errors = StreamReceiver(std::move(streams.error), host, STDERR_FILENO, send);
    }
    if (const int reader = layout_.host_by_rank[0]; reader != layout_.local_host) {
      input_ = StreamSender(pump_standard_input(), reader, STDIN_FILENO, send);
    }
  }

  int run() {
    while (!abandoned_ && !std::ranges::all_of(hosts_, &HostState::drained)) {
      Poller poller;
      poller.on_readable(links_.notices, [this] { read_notice(); });
      poller.on_readable(overseer_.descriptor(), [] {});
      poller.wake_at(std::min(overseer_.deadline(), report_at_));
      if (started()) input_.watch(poller);
      for (HostState& host : hosts_) {
        host.output.watch(poller);
        host.errors.watch(poller);
      }
      tree_.turn(poller);
      check_deadlines();
    }
    show_report();
    tree_.close();
    if (reporter_ == nullptr || abandoned_) return status_.value_or(0);
    return reporter_->write({status_.value_or(0), failure_}, std::move(records_),
                            links_.reports.get());
  }

 private:
  bool started() const { return ready_hosts_ == layout_.host_count(); }

  void receive(const Message& message) {
    if (abandoned_) return;
    HostState& host = hosts_.at(message.host);
    switch (message.kind) {
      case Kind::ready: return note_ready(host, message);
      case Kind::failure: return note_failure(message);
      case Kind::round_opened:
      case Kind::rank_ended: return check_attendance(message);
      case Kind::finished: return close(host);
      case Kind::lost: return note_loss(message);
      case Kind::testimony:
        return overseer_.hear(std::get<0>(fields_of<diagnosis::Testimony>(message)));
      case Kind::record:
        return records_.push_back(std::get<0>(fields_of<report::HostRecord>(message)));
      case Kind::credit: return input_.take_credit(message);
      case Kind::data:
        host.output.take_data(message);
        host.errors.take_data(message);
        return;
      case Kind::cards:
        if (const std::optional<Message> table = rounds_.add_cards(message)) tree_.send(*table);
        return;
      default: return;
    }
  }

  void note_ready(HostState& host, const Message& message) {
    int cores = 0;
    std::tie(host.address, cores, host.seats) = fields_of<std::string, int, std::string>(message);
    cores_ += cores;
    ++ready_hosts_;
    if (!started()) return;
    tree_.send(compose(Kind::start, all_hosts, own_address(), cores_, gather_seats()));
    if (suspension_) pass_on(*suspension_);
  }

  std::string own_address() const {
    if (!layout_.local_host) return {};
    for (const HostState& host : hosts_) {
      std::string address = source_address_towards(host.address);
      if (!address.empty()) return address;
    }
    return {};
  }

  std::string gather_seats() const {
    constexpr std::size_t seat_bytes = sizeof(host::wire::Seat);
    std::vector<std::size_t> taken(hosts_.size());
    std::string seats;
    for (const int host : layout_.host_by_rank) {
      if (hosts_[host].seats.empty()) return {};
      seats.append(hosts_[host].seats, seat_bytes * taken[host]++, seat_bytes);
    }
    return seats_differ(seats) ? seats : std::string();
  }

  static void close(HostState& host) {
    host.over = true;
    host.output.end();
    host.errors.end();
  }

  /// The first failure alone is reported: later ones are mostly its consequences.
  void record(int status, std::string_view text, std::optional<int> after_host = std::nullopt) {
    if (!started()) abandoned_ = true;
    if (status_) return;
    status_ = status;
    failure_ = text;
    report_ = diagnostic(text);
    reporting_host_ = after_host;
    report_at_ = after_host ? Clock::now() + report_delay : at_once;
  }

  void show_report() {
    host::write_all(links_.reports.get(), std::exchange(report_, {}));
    report_at_ = never;
  }

  void fail_on(int host, const Failure& failure) {
    record(failure.status, with_host(layout_.hosts[host], failure.message), host);
    if (!failure.ends_job || std::exchange(winding_down_, true)) return;
    overseer_.stand_down();
    tree_.send(compose(Kind::wind_down, all_hosts));
  }

  void note_failure(const Message& message) {
    const auto [status, text, ends_job] = fields_of<int, std::string, bool>(message);
    fail_on(message.host, {status, text, ends_job});
  }

  void check_attendance(const Message& message) {
    if (const auto absence = rounds_.check_attendance(message)) {
      fail_on(layout_.host_by_rank.at(absence->rank), absence_of(absence->rank, absence->rounds));
    }
  }

  void note_loss(const Message& message) {
    const auto [lost, answered, reason] = fields_of<std::vector<int>, bool, std::string>(message);
    bool matters = false;
    for (const int host : lost) {
      matters |= !hosts_.at(host).over;
      close(hosts_[host]);
    }
    if (!matters) return;
    if (!status_) record(1, describe_loss(message.host, lost.size() - 1, answered, reason));
    if (std::exchange(hurrying_, true)) return;
    overseer_.stand_down();
    // Noticing the loss may have taken two thirds of the time.
    std::chrono::milliseconds grace = termination_grace;
    if (order_.fault_seconds > 0) {
      grace = std::min(grace, std::chrono::milliseconds(order_.fault_seconds * 1000 / 5));
    }
    tree_.send(compose(Kind::hurry, all_hosts, grace.count()));
  }

  std::string describe_loss(int host, std::size_t behind, bool answered,
                            std::string_view reason) const {
    const std::string& name = layout_.hosts[host];
    const std::string ranks = describe_ranks(layout_.ranks_on(host));
    if (!answered) {
      const std::string addresses = order_.remote_shell.empty() ? "" : describe_addresses(name);
      return fmt::format("cannot start {} on host {}{}: {}", ranks, name, addresses, reason);
    }
    const std::string others =
        fmt::format(", and {} host{} behind it", behind, behind == 1 ? "" : "s");
    return fmt::format("lost host {} with {}{}: {}", name, ranks, behind > 0 ? others : "", reason);
  }

  void pass_on(SignalNotice notice) {
    tree_.send(compose(Kind::signal, all_hosts, notice.signal, notice.from_terminal));
  }

  /// The ranks are killed at once either way, but for a report the hosts must still answer.
  void outlive_launcher() {
    abandoned_ |= reporter_ == nullptr || !started();
    if (abandoned_) return;
    links_.notices.close();
    overseer_.stand_down();
    record(status_for_signal(SIGKILL), launcher_killed);
    tree_.send(compose(Kind::hurry, all_hosts, 0L));
  }

  void read_notice() {
    SignalNotice notice;
    if (read(links_.notices.get(), &notice, sizeof notice) != sizeof notice) {
      return outlive_launcher();
    }
    if (notice.signal == SIGTSTP) suspension_ = notice;
    if (notice.signal == SIGCONT) suspension_.reset();
    if (notice.ends_job()) {
      overseer_.stand_down();
      record(status_for_signal(notice.signal), describe_ending(notice));
    }
    pass_on(notice);
  }

  void check_deadlines() {
    const Time now = Clock::now();
    if (const std::optional<Failure> failure = overseer_.serve()) {
      record(failure->status, failure->message);
      pass_on({SIGTERM});
    }
    if (now >= report_at_ || (reporting_host_ && hosts_[*reporting_host_].drained())) show_report();
  }

  const Order& order_;
  const Layout& layout_;
  const Reporter* reporter_;  ///< Null without --report and --trace.
  KeeperLinks& links_;
  std::vector<HostState> hosts_;
  Rounds rounds_;
  Subtree tree_;
  Overseer overseer_;
  StreamSender input_;
  std::vector<report::HostRecord> records_;
  int ready_hosts_ = 0;
  int cores_ = 0;
  std::optional<SignalNotice> suspension_;
  bool winding_down_ = false;
  bool hurrying_ = false;
  bool abandoned_ = false;  ///< No rank has started, or nobody is left to see their output.

  std::optional<int> status_;
  std::string failure_;
  std::string report_;
  std::optional<int> reporting_host_;
  Time report_at_ = never;
};

int coordinate(const Order& order, Timeout timeout, const Reporter* reporter,
               const Inheritance& inheritance, KeeperLinks& links) noexcept {
  prctl(PR_SET_NAME, "job-coordinator", 0UL, 0UL, 0UL);
  try {
    Coordinator coordinator(order, timeout, reporter, inheritance, links);
    // The ranks of this host stay in the launcher's process group. The coordinator leaves it, to
    // outlive a SIGKILL to the group and to keep up the heartbeats while the group is stopped.
    setpgid(0, 0);
    return coordinator.run();
  } catch (const std::exception& error) {
    host::write_all(links.reports.get(), diagnostic(error.what()));
    kill_descendants();
    return status_of(error);
  }
}

}  // namespace

int launch_on_hosts(const Order& order) {
  const Layout& layout = order.layout;
  const Timeout timeout = choose_timeout(order.options);
  check_descriptor_limit(layout.host_count() + std::min(order.fan_out, layout.host_count()));
  const auto reporter = make_reporter(order.options, layout.hosts, layout.host_by_rank);
  const Inheritance inheritance = prepare_to_fork();
  // Each host has merged and tagged the lines of its own ranks.
  std::vector<Writer> writers(layout.hosts.size());
  writers[layout.host_by_rank[0]].may_prompt = true;
  return launch_with(std::make_unique<Output>(writers), Suspension::relayed, reporter != nullptr,
                     [&](KeeperLinks& links) {
                       return coordinate(order, timeout, reporter.get(), inheritance, links);
                     });
}

}  // namespace tutti::cli
