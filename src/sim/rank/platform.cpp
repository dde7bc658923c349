#include "sim/rank/platform.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "collective/regular_hosts.hpp"
#include "host/bootstrap/line_buffering.hpp"
#include "host/bootstrap/node_memory.hpp"
#include "host/bootstrap/parentage.hpp"
#include "host/bootstrap/wire.hpp"
#include "host/clock.hpp"
#include "host/mutex.hpp"
#include "host/partitioner.hpp"
#include "host/regions/regions.hpp"
#include "sim/exports.hpp"
#include "sim/rank/offload.hpp"
#include "sim/rank/other_jobs.hpp"
#include "sim/rank/timed_files.hpp"
#include "sim/rank/transport.hpp"

namespace tutti::sim {
namespace {

/// No two ranks share memory, not even on one host, where they talk over its loopback.
class SlotBootstrap final : public platform::Bootstrap,
                            public collective::CostModelSource,
                            public collective::RegularHosts,
                            public ProxyOffload {
 public:
  explicit SlotBootstrap(RankContext& context)
      : context_(context),
        segment_(context.segment()),
        slot_(segment_.slot(context.rank())),
        hosts_(segment_.hosts()),
        job_{.self = segment_.process_at(context.rank(), ++slot_.round),
             .size = slot_.job.size,
             .app_number = slot_.job.first_slot > 0 ? host::inherited_app_number(0) : 0,
             .universe_size = std::max(segment_.header().ranks, slot_.job.size),
             .host_name = segment_.names() + slot_.host_name,
             .host_count = slot_.job.hosts,
             .network = segment_.names()} {
    if (segment_.header().has_proxies && slot_.job.first_slot == 0)
      job_.proxy = ProcessId{proxy_job, context.rank()};
    // Light ranks share the stream.
    if (segment_.header().is_light && context.rank() > 0) return;
    const os::FileIdentity output{segment_.header().output_device, segment_.header().output_inode};
    if (os::identify(fileno(stdout)) == output) host::buffer_output_by_line();
  }

  SlotBootstrap(const SlotBootstrap&) = delete;
  SlotBootstrap& operator=(const SlotBootstrap&) = delete;
  // The context goes on ringing the doorbell that lies there.
  ~SlotBootstrap() override { memory_.leave_mapped(); }

  const platform::JobInfo& job() const override { return job_; }
  const collective::CostModel& cost_model() const override { return segment_.header().cost_model; }
  int host_of(ProcessId process) const override { return hosts_[SharedSegment::slot_of(process)]; }
  int ranks_per_host() const override {
    // Once for all light ranks. A process belongs to one job.
    static const int width = find_ranks_per_host();
    return width;
  }
  int node_rank_of(ProcessId process) const override {
    return process == job_.self ? 0 : undefined;
  }
  ProcessId process_at(int /*node_rank*/) const override { return job_.self; }

  platform::Segment& node_segment() override { return memory_; }
  void set_active(bool active) override { slot_.active = active; }

  [[noreturn]] void abort(int status, std::string_view message) override {
    (void)std::fflush(stdout);
    (void)std::fflush(stderr);
    context_.hold_turn();
    RequestBlock& block = segment_.request_block();
    block.status = host::wire::exit_status_for(status);
    block.text[message.copy(block.text.data(), block.text.size() - 1)] = '\0';
    context_.hand_over(Operation::abort);
    // Last, as it waits for each stream's lock, which a thread that reads may hold for ever.
    (void)std::fflush(nullptr);
    _exit(host::wire::exit_status_for(status));
  }

 private:
  int find_ranks_per_host() const {
    const std::span hosts(hosts_ + slot_.job.first_slot, slot_.job.size);
    const int width = segment_.slot(slot_.job.first_slot).local_size;
    for (int rank = 0; rank < slot_.job.size; ++rank) {
      if (hosts[rank] != hosts[rank - rank % width]) return 0;
    }
    return divide_up(slot_.job.size, width) == slot_.job.hosts ? width : 0;
  }

  RankContext& context_;
  SharedSegment segment_;
  RankSlot& slot_;
  const int* hosts_;
  platform::JobInfo job_;
  host::NodeMemory memory_;
};

/// A rank never spins: nothing can arrive while it has the turn.
class TurnWaiting final : public platform::Waiting {
 public:
  explicit TurnWaiting(RankContext& context) : context_(context) {}

  bool crowded() const override { return false; }

  bool pause(platform::Presence& own, platform::Patience& /*patience*/) override {
    context_.arm(own.doorbell);
    return true;
  }

  void sleep(platform::Presence& /*own*/, platform::Patience& patience) override {
    patience.questioned = context_.await_mail(patience.armed_value, patience.missing_messages);
  }

  bool give_way(platform::Presence& own, unsigned /*count*/) override {
    const std::uint32_t armed_value = context_.arm(own.doorbell);
    if (context_.give_way(armed_value)) question_polling();
    return own.doorbell.word().load() != armed_value;
  }

 private:
  void wake(platform::Presence& /*other*/) override { context_.wake_threads(); }

  RankContext& context_;
};

/// The scheduler. It looks at the threads itself.
class SchedulerJudge final : public platform::Judge {
 public:
  explicit SchedulerJudge(RankContext& context) : context_(context) {}

  bool is_present() const override { return true; }
  int this_thread() const override { return 0; }
  std::optional<Count> look_at_threads(std::span<const int> /*waiting*/) const override {
    return 0;
  }

  std::optional<std::string> take_question() override {
    context_.hold_turn();
    const std::string question(context_.segment().question().take());
    context_.release_turn();
    return question.empty() ? std::nullopt : std::optional(question);
  }

  bool hear(std::string_view testimony) override {
    context_.hold_turn();
    context_.segment().testimony().write(testimony);
    context_.release_turn();
    return true;
  }

 private:
  RankContext& context_;
};

/// The scheduler reads the notes when it next empties the outbox, so they cost no turn.
class SegmentTopologyLog final : public platform::TopologyLog {
 public:
  explicit SegmentTopologyLog(RankContext& context) : context_(context) {}

  void note(const platform::TopologyNote& note) override {
    context_.hold_turn();
    context_.segment().topology_notes().add(note);
    context_.release_turn();
  }

 private:
  RankContext& context_;
};

/// For the library's own use, which must take no time.
class SlotClock final : public platform::Clock {
 public:
  explicit SlotClock(const RankSlot& slot) : slot_(slot) {}

  Nanoseconds now() override { return slot_.clock; }
  Nanoseconds resolution() override { return 1; }

 private:
  const RankSlot& slot_;
};

}  // namespace

struct SimulatedPlatform::Parts {
  Parts(RankContext& context, const Settings& settings)
      : bootstrap(context),
        clock(context.segment().slot(context.rank())),
        waiting(context),
        judge(context),
        topology_log(context),
        network(context),
        files(context),
        other_jobs(context, network, settings.names_folder) {
    if (context.segment().header().logs_topologies) platform.topology_log = &topology_log;
  }

  SlotBootstrap bootstrap;
  SlotClock clock;
  TurnWaiting waiting;
  SchedulerJudge judge;
  SegmentTopologyLog topology_log;
  host::ThreadMutex mutex;
  SimulatedTransport network;
  host::ScotchPartitioner partitioner;
  TimedFiles files;
  host::AnonymousRegions regions;
  SimulatedOtherJobs other_jobs;
  platform::Platform platform{bootstrap,    clock,  waiting,  mutex,       nullptr, &network,
                              &partitioner, &files, &regions, &other_jobs, &judge};
};

// A real job may be started from inside a simulated one.
bool SimulatedPlatform::is_wanted() {
  return std::getenv(segment_variable) != nullptr &&
         std::getenv(host::wire::job_variable) == nullptr;
}

bool SimulatedPlatform::keep_for_each_light_rank(void* pointer) {
  if (!is_wanted()) return false;
  auto* keep = reinterpret_cast<KeepForEachRank*>(dlsym(RTLD_DEFAULT, keep_for_each_rank_symbol));
  if (keep != nullptr) keep(pointer);
  return keep != nullptr;
}

SimulatedPlatform::SimulatedPlatform() {
  static auto* const find =
      reinterpret_cast<FindContext*>(dlsym(RTLD_DEFAULT, find_context_symbol));
  if (find != nullptr) {
    context_ = find(segment_signature, &obstacle_);
  } else {
    obstacle_ =
        "the simulator's library is not loaded; pass LD_PRELOAD on to the program, which must be "
        "linked dynamically and not be setuid";
  }
}

SimulatedPlatform::~SimulatedPlatform() = default;

const platform::Platform& SimulatedPlatform::join(const Settings& settings) {
  if (context_ == nullptr) fail(ErrorClass::other, "cannot join the simulation: {}", obstacle_);
  if (context_->segment().slot(context_->rank()).mpi_process != getpid()) {
    fail(ErrorClass::other, "a simulated rank cannot call MPI in a process that it forked");
  }
  parts_ = std::make_unique<Parts>(*context_, settings);
  return parts_->platform;
}

platform::Observer* SimulatedPlatform::observer() const { return context_; }

Nanoseconds SimulatedPlatform::now() {
  return context_ != nullptr ? context_->read_clock() : host::MonotonicClock().now();
}

}  // namespace tutti::sim
