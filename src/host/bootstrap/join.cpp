#include "host/bootstrap/join.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "host/bootstrap/cpus.hpp"
#include "host/bootstrap/foreign.hpp"
#include "host/bootstrap/line_buffering.hpp"
#include "host/bootstrap/node_memory.hpp"
#include "host/bootstrap/wire.hpp"

namespace tutti::host {
namespace {

/// What a process gets on joining. With no launcher, it has no descriptors.
struct Admission {
  int rank = 0;
  wire::Welcome welcome;
  std::vector<wire::Seat> seats;
  Descriptor launcher;
  Descriptor memory;
  Descriptor lifeline;
};

/// A job whose ranks are all on this host.
class SingleNodeJob final : public LocalBootstrap {
 public:
  SingleNodeJob(Admission admission, std::string network)
      : welcome_(admission.welcome),
        seats_(std::move(admission.seats)),
        job_{.self = {welcome_.job, admission.rank},
             .size = welcome_.size,
             .app_number = welcome_.app_number,
             .universe_size = std::max(welcome_.size, welcome_.usable_cores),
             .node_rank = admission.rank,
             .node_size = welcome_.size,
             .host_name = host_name(),
             .network = std::move(network)},
        launcher_(std::move(admission.launcher)),
        lifeline_(std::move(admission.lifeline)),
        memory_(std::move(admission.memory)) {}

  const platform::JobInfo& job() const override { return job_; }
  int host_of(ProcessId /*process*/) const override { return 0; }
  std::optional<platform::Seat> seat_of(ProcessId process) const override {
    if (seats_.empty() || process.job != job_.self.job) return std::nullopt;
    return platform::Seat{seats_[process.rank].socket, seats_[process.rank].cache};
  }
  int node_rank_of(ProcessId process) const override {
    return process.job == job_.self.job ? process.rank : undefined;
  }
  ProcessId process_at(int node_rank) const override { return {job_.self.job, node_rank}; }
  std::span<std::byte> map_node_memory(std::size_t bytes) override { return memory_.map(bytes); }
  int home_core() const override { return welcome_.home_core; }
  int usable_cores() const override { return welcome_.usable_cores; }

  void set_active(bool active) override {
    // A forked child shares the socket, but does not speak for the rank.
    if (std::exchange(active_, active) == active || !launcher_ || getpid() != process_) return;
    wire::send(launcher_, wire::Kind::active, active ? 1 : 0);
  }

  [[noreturn]] void abort(int status, std::string_view message) override {
    (void)std::fflush(stdout);
    (void)std::fflush(stderr);
    if (!launcher_ || !wire::send(launcher_, wire::Kind::abort, status, message)) {
      write_all(STDERR_FILENO, fmt::format("tutti: {}\n", message));
    }
    // Last, as it waits for each stream's lock, which a thread that reads may hold for ever.
    (void)std::fflush(nullptr);
    _exit(wire::exit_status_for(status));
  }

 private:
  wire::Welcome welcome_;
  std::vector<wire::Seat> seats_;
  platform::JobInfo job_;
  Descriptor launcher_;
  Descriptor lifeline_;
  NodeMemory memory_;
  pid_t process_ = getpid();
  bool active_ = true;
};

Admission admit_alone() {
  refuse_foreign_launcher();
  Admission admission;
  admission.welcome.job = static_cast<JobId>(random_bits());
  admission.welcome.usable_cores = count_usable_cores();
  return admission;
}

int rank_from_environment() {
  const char* text = std::getenv(wire::rank_variable);
  const long rank = text == nullptr ? -1 : leading_number(text);
  if (!std::in_range<int>(rank) || rank < 0) {
    fail(ErrorClass::other, "{} is set, but {} holds no rank; pass both on to the program",
         wire::job_variable, wire::rank_variable);
  }
  return static_cast<int>(rank);
}

wire::Packet ask_to_join(const Descriptor& launcher, int rank) {
  wire::Packet reply;
  if (!wire::send(launcher, wire::Kind::hello, rank) ||
      wire::receive(launcher, reply) != wire::Receipt::packet) {
    fail(ErrorClass::other, "the launcher hung up before rank {} could join", rank);
  }
  if (reply.header.version != wire::version) {
    fail(ErrorClass::other,
         "the launcher speaks version {} of the start-up protocol, and the library version {}; "
         "use the mpiexec that came with the library",
         reply.header.version, wire::version);
  }
  if (reply.header.kind != wire::Kind::welcome) fail(ErrorClass::other, "{}", reply.body);
  if (reply.body.size() < sizeof(wire::Welcome) || reply.descriptors.size() != 2) {
    fail(ErrorClass::other, "the job's shared memory did not arrive; see `ulimit -n`");
  }
  return reply;
}

/// Has the kernel kill this process when the pipe's other end closes. That reaches a rank behind a
/// wrapper script even if all of the launcher is killed at once.
void die_with(const Descriptor& lifeline) {
  if (fcntl(lifeline.get(), F_SETOWN, getpid()) == 0 &&
      fcntl(lifeline.get(), F_SETSIG, SIGKILL) == 0) {
    fcntl(lifeline.get(), F_SETFL, O_ASYNC);
  }
}

/// Moves to `core` without staying bound to it. The launcher cannot do this, as exec places a
/// process afresh. False if the core is not allowed, as after `taskset` in a wrapper.
bool move_to(int core) {
  const CpuSet allowed = CpuSet::of_this_thread();
  if (core < 0 || !allowed.contains(core)) return false;
  CpuSet home;
  home.add(core);
  return home.confine_this_thread() && allowed.confine_this_thread();
}

Admission admit_through_launcher(const char* socket_name) {
  Admission admission;
  admission.rank = rank_from_environment();
  admission.launcher = wire::connect_to(socket_name);
  if (!admission.launcher) {
    fail(ErrorClass::other,
         "cannot reach the launcher that {} names: {}; it has ended, or is in another network "
         "namespace",
         wire::job_variable, std::strerror(errno));
  }
  const std::optional<pid_t> launcher = wire::trusted_peer(admission.launcher);
  if (!launcher) {
    fail(ErrorClass::other, "the launcher that {} names runs as another user", wire::job_variable);
  }
  // Yama then lets the launcher's descendants, the other ranks, read and write this one's memory.
  // Without Yama the call fails, and is not needed.
  prctl(PR_SET_PTRACER, static_cast<unsigned long>(*launcher), 0UL, 0UL, 0UL);

  wire::Packet reply = ask_to_join(admission.launcher, admission.rank);
  std::memcpy(&admission.welcome, reply.body.data(), sizeof admission.welcome);
  const std::string_view seats = std::string_view(reply.body).substr(sizeof admission.welcome);
  if (seats.size() == admission.welcome.size * sizeof(wire::Seat)) {
    admission.seats.resize(admission.welcome.size);
    std::memcpy(admission.seats.data(), seats.data(), seats.size());
  }
  admission.memory = std::move(reply.descriptors[0]);
  admission.lifeline = std::move(reply.descriptors[1]);
  die_with(admission.lifeline);
  if (!move_to(admission.welcome.home_core)) admission.welcome.home_core = -1;
  if (identify(fileno(stdout)) == admission.welcome.output) buffer_output_by_line();
  return admission;
}

}  // namespace

std::unique_ptr<LocalBootstrap> join_job(std::string network) {
  const char* socket_name = std::getenv(wire::job_variable);
  const bool launched = socket_name != nullptr && *socket_name != '\0';
  return std::make_unique<SingleNodeJob>(
      launched ? admit_through_launcher(socket_name) : admit_alone(), std::move(network));
}

}  // namespace tutti::host
